/* Files that are partly the work and partly the check. Each merge appends the new text, with the
 * parts that define the check as they are in the old one. Where those parts say the same in both,
 * it appends the new text as it is. */
#pragma once

#include "json/json.h"

struct merge {
	const char *old, *new;
	const cJSON *convention;
	const char *commands; /* the checks, and the recipes that they lead to */
	bool had_tests;	      /* if not, the work may set a check up */
};

void merge_by_patterns(const struct merge *merge, struct buf *out);
void merge_package(const struct merge *merge, struct buf *out);
void merge_makefile(const struct merge *merge, struct buf *out);
/* For a command or a list: the old words, with the sources and libraries of the new. */
void merge_sources(const char *old, const char *new, struct buf *out);

/* Each appends the commands of the file that the checks lead to, one to a line. */
void package_list_commands(const char *text, const char *commands, struct buf *out);
/* This also adds the targets of those rules. */
void makefile_list_commands(const char *text, const char *commands, struct buf *out,
			    struct strings *targets);

/* Adds the words that blanks and the punctuation of a shell separate. */
void merge_split_words(const char *text, struct strings *words);
