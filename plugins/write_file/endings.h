#pragma once

#include "base/buf.h"

/* Appends `text`, with CRLF for each LF where `old` has that. A line that `old` has too keeps its
 * ending, and a new line takes that of the line in its place. Returns how many CRs were added. */
size_t endings_restore(struct buf *out, const struct buf *text, const struct buf *old);
