/* Environment variables in the strings of an MCP config. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends the text with ${NAME}, ${NAME:-DEFAULT} and ${env:NAME} filled in, and $${ as ${.
 * Anything else stays as it is, and so do the values. A provider's key counts as unset. The error
 * quotes only a name. */
int expand_variables(struct buf *out, const char *text, struct error *why);
