/* A directory's instructions: its AGENTS.md, or else its CLAUDE.md, or else its GEMINI.md. */
#pragma once

#include <agentpipe/plugin.h>

#include "sandbox/sandbox.h"

/* In a confined worker: emits {path, text} for each of the request's directories that has any. */
int instructions_read(struct agent_call *call, const cJSON *request);

/* The request for the directories from the repository's top down to the workspace. */
cJSON *instructions_request_outer(const struct sandbox *sandbox);
/* Whether a file that this request may read is a symbolic link. */
bool instructions_outer_have_link(const struct sandbox *sandbox);
/* The request for the subdirectories that a tool_call names, outermost first, apart from those
 * whose file is in its `instructed`. `tool` is the manifest's entry. Opens no file, and returns
 * NULL if there is nothing to read. */
cJSON *instructions_request_nested(const struct sandbox *sandbox, const cJSON *tool,
				   const cJSON *call);
