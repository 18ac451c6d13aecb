/* A SKILL.md: front matter, then instructions. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Starts as { 0 }. */
struct sheet {
	const char *file_name;
	struct buf text;
	const char *front, *front_end; /* equal if there is no front matter */
	const char *body;
};

#define AUTO_SHEET AUTO(sheet_release)
void sheet_release(struct sheet *sheet);

/* Returns 1, 0 if the directory has no such file, or -1. The error does not name the directory. */
int sheet_read(struct sheet *sheet, const char *dir, struct error *why);
/* The value of a top-level key as one line, "" if there is none. The caller frees it. */
char *sheet_value(const struct sheet *sheet, const char *key);
/* The body's first paragraph, or else its first heading, likewise. */
char *sheet_summary(const struct sheet *sheet);
