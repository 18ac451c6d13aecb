/* Another program's arguments, read as getopt would. */
#pragma once

#include "base/buf.h"

/* Set the first two, and leave the rest zero. */
struct arguments {
	const struct strings *words;
	const char *valued; /* the options that take a value, as in "-u --user"; may be NULL */

	char option[32];   /* "-u" or "--user", or "" for an operand */
	const char *value; /* the option's, or NULL; or the operand */
	size_t at;	   /* the last word read */

	const char *letters; /* what is left of a cluster such as -rf */
	bool options_ended;
};

/* Moves to the next option or operand, and returns false at the end. */
bool arguments_next(struct arguments *arguments);
/* Whether any of these options is given. */
bool arguments_have(const struct strings *words, const char *options);
