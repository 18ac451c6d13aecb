/* What the built-in plugins share on their side of the ABI: arguments in, text and events out. */
#pragma once

#include <agentpipe/plugin.h>

#include "json/json.h"
#include "proc/child.h"

/* The most that a tool says of a file or a search, which leaves room for a note within 28 KB. */
#define TOOL_TEXT_MAX ((size_t)27600)

struct tool {
	struct agent_call *call;
	cJSON *arguments;
	cJSON *rules;	  /* the user's rules for what only the tool sees, or NULL */
	struct buf reply; /* the result; after a failure, details that follow the error's text */
};

/* Defines the plugin. The handler returns 0, or -1 with a reason that is meant for the model. */
#define TOOL_PLUGIN(handler) \
	static int plugin_call(struct agent_call *call) \
	{ \
		return tool_serve(call, handler); \
	} \
	const struct agent_plugin agent_plugin = { sizeof agent_plugin, AGENT_PLUGIN_ABI, \
						   plugin_call }

int tool_serve(struct agent_call *call, int (*handler)(struct tool *, struct error *));

/* Appends the bytes of a string argument, NULs included. */
void tool_get_bytes(const struct tool *tool, const char *name, struct buf *into);

/* Takes a number of lines or results. Leaves *count alone if the argument is absent or 0, which
 * models often write for "from the start" and for "no limit". */
int tool_get_count(const struct tool *tool, const char *name, int64_t *count, struct error *why);

/* Whether the run has --cache or --track-reads. Then a hint must not depend on a file that the call
 * itself does not need, such as one that git ignores. */
bool tool_must_be_repeatable(void);

/* A new event or content part with its `type`, and a `path` unless that is NULL. */
cJSON *tool_event(const char *type, const char *path);
void tool_emit(const struct tool *tool, const cJSON *event);

/* Starts bash, or else /bin/sh, with its stdout and stderr on one pipe. Without a command, the
 * shell reads its commands from stdin. `dir` is NULL for the workspace. */
int tool_start_shell(struct child *shell, const char *command, const char *dir,
		     enum child_stream in, struct error *why);

/* 5 MB once encoded, which is the most that every provider takes. */
#define IMAGE_MAX ((size_t)3750000)
/* `name` may be NULL. */
void tool_emit_image(const struct tool *tool, const char *name, const char *media_type,
		     const struct buf *bytes);

/* Adds a line in brackets to the reply: the tool's own words, set apart from a file's. */
void tool_note(struct tool *tool, const char *format, ...) PRINTF_LIKE(2);

/* Appends bytes as the model will get them, with U+FFFD for what is not UTF-8. */
void tool_append_text(struct buf *out, const char *bytes, size_t length);
