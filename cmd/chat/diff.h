/* The difference between two texts, for a person who is to approve it. */
#pragma once

#include "base/buf.h"

/* Adds lines that start with "-", "+" or, for two lines of context, " "; and "..." for a gap. */
void diff_lines(struct strings *diff, const char *before, const char *after);
