/* A SKILL.md: front matter, then instructions. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Starts as { 0 }. */
struct skill_file {
	const char *file_name;
	struct buf text;
	const char *front, *front_end; /* equal if there is no front matter */
	const char *body;
};

#define AUTO_SKILL_FILE AUTO(skill_file_release)
void skill_file_release(struct skill_file *file);

/* Returns 1, 0 if the directory has no such file, or -1. The error does not name the directory. */
int skill_file_read(struct skill_file *file, const char *dir, struct error *why);
/* The value of a top-level key as one line, "" if there is none. The caller frees it. */
char *skill_file_value(const struct skill_file *file, const char *key);
/* The body's first paragraph, or else its first heading, likewise. */
char *skill_file_summary(const struct skill_file *file);
