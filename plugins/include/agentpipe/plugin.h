/*
 * The agentpipe plugin ABI. A plugin is a shared object that defines `agent_plugin`, beside a
 * plugin.json that describes its tools. It is loaded into a worker process that is already
 * confined, whose current folder is the workspace, and is called for one tool call at a time.
 *
 * Both structs only ever grow at the end; `size` tells which members the other side has.
 */
#ifndef AGENTPIPE_PLUGIN_H
#define AGENTPIPE_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define AGENT_PLUGIN_ABI 1

/* Everything here is valid only until the call returns. */
struct agent_call {
	uint32_t size;
	const char *tool;
	const char *arguments; /* a JSON object that matches the tool's parameters */
	/* Adds to the text of the result. */
	void (*write)(struct agent_call *, const char *text, size_t length);
	/* Adds a content part (an image), or a file_read, file_change, todo or question event.
	 * Other types are dropped. */
	void (*emit)(struct agent_call *, const char *json);
	/* For a subject of the kind "url", a JSON object with the patterns of the user's rules for
	 * this tool; else NULL. The subject has passed them already; they are for what only the
	 * tool sees, such as a redirect. */
	const char *rules;
};

struct agent_plugin {
	uint32_t size; /* sizeof(struct agent_plugin) */
	uint32_t abi;  /* AGENT_PLUGIN_ABI */
	/* Returns 0 on success; otherwise what was written is the error. */
	int (*call)(struct agent_call *);
};

extern __attribute__((visibility("default"))) const struct agent_plugin agent_plugin;

#ifdef __cplusplus
}
#endif

#endif
