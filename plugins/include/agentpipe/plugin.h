/*
 * The agentpipe plugin ABI. A plugin is a shared object that defines `agent_plugin`, beside a
 * plugin.json that describes its tools. It is loaded into a worker process that is already
 * confined, whose current directory is the workspace, and is called for one tool call at a time.
 *
 * Both structs only ever grow at the end; `size` tells which fields the other side has.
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
	/* Adds a content part (an image), or a file_read, file_change, file_seen, todo or question
	 * event, or a hint: {"type":"hint","text":"..."} is advice that the model reads after the
	 * text, and that a replay does not compare. Other types are dropped. */
	void (*emit)(struct agent_call *, const char *json);
	/* NULL, or a JSON object with the patterns of the user's rules. The subject has passed them
	 * already; they are for what only the tool sees. For a subject of the kind "url" they are
	 * host rules, for redirects. For a path they are {"deny":[...],"home":"..."}: the files
	 * that may not be read, and the directory that ~ stands for in those patterns. */
	const char *rules;
	/* NULL, or a JSON object with the latest `version` for each `key` of the session's
	 * file_seen events. Only a plugin that needs "write" and not "exec" gets it. */
	const char *seen;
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
