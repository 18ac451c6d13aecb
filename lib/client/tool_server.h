/* The agent's end of a tool server: a child that prints `tools`, then answers each `tool_call`. */
#pragma once

#include "client/event_child.h"

/* Starts as zero, but for makes_copy. */
struct tool_server {
	bool makes_copy; /* it was given --scratch, and may be slow to start */
	bool is_foreign; /* a --tool-server, which may be on another machine */
	struct event_child child;
	cJSON *hello;	    /* its `tools` event */
	bool knows_seen;    /* it has been told what the model saw before it started */
	bool runs_commands; /* it is agent-tools */
	bool was_called;
	char *call_id;	       /* of the call that it has not answered yet, or NULL */
	int64_t stop_deadline; /* 0 unless tool_server_dismiss has left it time */
	bool reported_failure; /* it failed the run, and said why on our stderr */
};

/* Unless they are interrupted, these fail with FAULT_TOOL_SERVER_FAILED, or with the fault that
 * the server itself gave. */

/* Starts agent-tools or agent-mcp, and does not wait for it. */
int tool_server_start(struct tool_server *server, const char *program, const struct strings *flags,
		      const struct strings *environment, struct error *why);
/* The same for a shell command of the user's. `dir` may be NULL. */
int tool_server_start_foreign(struct tool_server *server, const char *command, const char *dir,
			      const struct strings *environment, struct error *why);
/* Waits for `tools`, and sets server->hello. */
int tool_server_greet(struct tool_server *server, struct error *why);
/* Whether that event declares a feature under `supports`. */
bool tool_server_supports(const struct tool_server *server, const char *feature);

/* After event_child_send of a tool_call: waits for the next event about that call, and hands it
 * over: what the tool did, and last its tool_result. Whatever else the server says is dropped. */
cJSON *tool_server_receive(struct tool_server *server, const cJSON *call, int64_t deadline,
			   struct error *why);

/* Ends the server's input and waits until it and all its commands are gone. The patch and file_read
 * events that it writes meanwhile go to the sink, if there is one. */
int tool_server_finish(struct tool_server *server, event_sink *sink, void *context,
		       struct error *why);
/* Begins tool_server_release without waiting, so that several can end at once. */
void tool_server_dismiss(struct tool_server *server);
/* Stops it, if it still runs. Its commands get SIGTERM, and up to SWEEP_GRACE_MS to end. */
void tool_server_release(struct tool_server *server);
