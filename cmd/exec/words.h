/* A first look at the command line, which cannot fail: a mistake anywhere in it must still be
 * reported in the format that it asks for. */
#pragma once

#include "base/options.h"

/* Starts as { 0 }. */
struct words {
	/* For options_parse: the flags, then "--" and the operands. A bare --timeout has its unit.
	 */
	struct strings argv;
	/* These point into the command line, or are NULL. */
	const char *command; /* the first operand, unless "--" came before it */
	const char *format;  /* the value of --output-format */
	const char *refused; /* a flag of mcode's that has no meaning here */
};

void words_read(struct words *words, struct option_group *groups, char *const *argv);
void words_release(struct words *words);
