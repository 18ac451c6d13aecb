/* Filling {{NAME}} from a list of NAME=VALUE. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* FAULT_BAD_INVOCATION unless each variable has the right form. */
int template_check(const struct strings *variables, struct error *why);

/* Appends the text, filled in one pass, so that a value is never itself searched. The last value
 * of a name wins. Without variables nothing is a placeholder; with them, one that has no value is
 * FAULT_BAD_INPUT. Stops early, for the caller to see, once `out` is longer than `max`. */
int template_fill(struct buf *out, const char *text, const struct strings *variables, size_t max,
		  struct error *why);
