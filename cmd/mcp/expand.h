/* The variables in the strings of an MCP config. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends the text with ${NAME}, ${NAME:-DEFAULT}, ${env:NAME} and the editors' own variables, such
 * as ${workspaceFolder}, filled in, and $${ as ${. Those that need an editor, such as ${input:ID},
 * fail. Anything else stays as it is, and so do the values. A provider's key counts as unset. The
 * error quotes only a name. Adds each variable that it takes from the environment to `used`, as
 * NAME=VALUE. */
int expand_variables(struct buf *out, const char *text, const char *workspace, struct strings *used,
		     struct error *why);
/* Takes NAME or NAME=VALUE. */
bool expand_is_provider_key(const char *variable);
