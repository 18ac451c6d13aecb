/* The run's tool servers, and the one list of tools that they make with the built-in ones. */
#pragma once

#include "client/tool_server.h"
#include "run/models.h"
#include "run/protected_files.h"

/* Starts with the first two fields alone. It outlasts a turn, unless it is lost. */
struct toolset {
	const struct run_settings *settings;
	const struct models *models; /* whose keys no server gets */
	struct protected_files files;

	struct tool_server *servers;
	size_t server_count;
	bool is_lost;	     /* a server is in no state for another turn */
	cJSON *running_call; /* which its server has not answered yet */

	/* Set by toolset_list. */
	cJSON *tools;	  /* those that the model is offered */
	cJSON *builtins;  /* those among them that agent-run carries out itself */
	cJSON *described; /* all of them, as a request has them */
	size_t size;	  /* of that, in bytes of JSON */
};

/* Starts the servers, and does not wait for them. `kept_patch` is for --keep-patch, or NULL. */
int toolset_start(struct toolset *toolset, const char *kept_patch, struct error *why);
/* Waits until each server has listed its tools. */
int toolset_list(struct toolset *toolset, struct error *why);

/* The `tools` event of the first server, which has the workspace; NULL without a server. */
const cJSON *toolset_hello(const struct toolset *toolset);
/* The `mcp_servers` of agent-mcp's `tools` event, or NULL. */
const cJSON *toolset_mcp_servers(const struct toolset *toolset);
/* A server's tool, and that server; or NULL. A later server's tool replaces an earlier one's. */
const cJSON *toolset_find(const struct toolset *toolset, const char *name,
			  struct tool_server **server);
/* NULL unless the model is offered a built-in tool of this name. */
const cJSON *toolset_find_builtin(const struct toolset *toolset, const char *name);
/* The definition of any tool that the model can call, or NULL. */
const cJSON *toolset_find_offered(const struct toolset *toolset, const char *name);
/* Whether a call of a server's tool may change the files that tools work on. */
bool toolset_may_write(const cJSON *tool, const struct tool_server *server);
/* Whether it is write_file or edit_file, which a read-only run is not offered. */
bool toolset_is_file_writer(const char *name);
/* Where the sandbox cannot protect the policy and config files, a change to one fails the run. */
int toolset_check_files(const struct toolset *toolset, struct error *why);

/* As tool_server_finish, for each server. */
int toolset_finish(struct toolset *toolset, event_sink *sink, void *context, struct error *why);
/* Stops the servers at once. They can be started again. */
void toolset_stop(struct toolset *toolset);
void toolset_release(struct toolset *toolset);
