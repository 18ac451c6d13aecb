/*
 * Puts anybody's text into Markdown (CommonMark, and GitHub's), so that it cannot reach outside its
 * place. Each takes a JSON string's value, and makes control characters visible.
 */
#pragma once

#include "base/buf.h"

/* A code span, on one line. */
void markup_code(struct buf *out, const char *text);
/* A fenced block and a blank line. */
void markup_block(struct buf *out, const char *text);
/* A block quote and a blank line. The text keeps its own emphasis, lists, tables and code, but its
 * HTML, links and images are shown as they were written. */
void markup_quote(struct buf *out, const char *text);
