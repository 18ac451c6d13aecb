/* The agent's end of a tool server: a child that prints `tools`, then answers each `tool_call`. */
#pragma once

#include "event/event.h"
#include "proc/child.h"

/* Starts as zero, but for is_foreign, makes_copy and child.directory. */
struct tool_server {
	bool is_foreign; /* a --tool-server, which may be on another machine */
	bool makes_copy; /* it was given --scratch, and may be slow to start */
	struct child child;
	pid_t group;	       /* of a foreign server and its children */
	struct child watchdog; /* which kills that group if we are killed */
	struct event_reader output;
	struct event_writer input;
	cJSON *hello;	       /* its `tools` event */
	bool reported_failure; /* it failed the run, and said why on our stderr */
};

/* Unless they are interrupted, these fail with FAULT_TOOL_SERVER_FAILED, or with the fault that
 * the server itself gave. */

/* Does not wait for it. */
int tool_server_start(struct tool_server *server, const struct strings *argv,
		      const struct strings *environment, struct error *why);
/* Waits for `tools`, and sets server->hello. */
int tool_server_greet(struct tool_server *server, struct error *why);
/* Whether that event declares a feature under `supports`. */
bool tool_server_supports(const struct tool_server *server, const char *feature);

/* Sends a tool_call. */
int tool_server_send(struct tool_server *server, const cJSON *call, int64_t deadline,
		     struct error *why);
/* Waits for the next event about that call, and hands it over: what the tool did, and last its
 * tool_result. Whatever else the server says is dropped. */
cJSON *tool_server_receive(struct tool_server *server, const cJSON *call, int64_t deadline,
			   struct error *why);

/* Ends the server's input and waits until it and all its commands are gone. The patch and file_read
 * events that it writes meanwhile go to the sink, if there is one. */
int tool_server_finish(struct tool_server *server, event_sink *sink, void *context,
		       struct error *why);
/* Stops it at once, if it still runs. */
void tool_server_release(struct tool_server *server);
