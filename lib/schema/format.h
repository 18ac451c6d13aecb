/* The values of `format` that the drafts define. */
#pragma once

#include "base/error.h"

struct format;

/* Those that one schema uses. Starts as { 0 }. */
struct formats {
	struct format **items;
	size_t count;
};

/* Sets *format, to NULL if the name is not known. Fails if it needs a library that is missing. */
int formats_find(struct formats *formats, const char *name, struct format **format,
		 struct error *why);
void formats_release(struct formats *formats);

/* Takes a string from a JSON tree. */
bool format_accepts(struct format *format, const char *string);
