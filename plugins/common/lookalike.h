/* Text that looks the same as other text, for telling a model what it should have typed. Case,
 * spaces, invisible characters, Unicode normalisation and the kind of a quote or dash may differ.
 * Nothing is ever changed or opened on the strength of such a match. */
#pragma once

#include "base/buf.h"

/* Finds the first such match, which is the bytes from *start up to *end. */
bool lookalike_find(const struct buf *text, const struct buf *wanted, size_t *start, size_t *end);

/* An existing path whose names look like those of `path`, or NULL. The caller frees it. */
char *lookalike_path(const char *path);

/* Unless the bytes are all ASCII, appends them as a JSON string with \u escapes, in parentheses. */
void lookalike_spell(struct buf *out, const char *bytes, size_t length);
