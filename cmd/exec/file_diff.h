/* The part of git's diff that is about one file, and how a review's prompt shows it. */
#pragma once

#include "secret/checkout.h"

struct file_diff {
	char *path;
	char *renamed_from;   /* or NULL */
	struct buf text;      /* as git wrote it, and after file_diff_render as the model sees it */
	size_t header_length; /* of the lines before the first hunk */
	bool is_binary;	      /* git did not print the contents */
	bool has_nul, is_deleted, is_link, is_submodule;
	bool is_omitted; /* for the caller: the prompt has no room for it */
};

/* Fills in a zeroed struct from a part whose new side has the prefix `prefix`, such as "b/". Of a
 * file with a binary name and a NUL, only the passages of text are kept. */
void file_diff_parse(struct file_diff *diff, const char *part, size_t length, const char *prefix);
void file_diff_release(struct file_diff *diff);

/* Whether the path's extension is that of a format that is never text. */
bool file_diff_has_binary_name(const struct file_diff *diff);
/* Whether it is a rename that changes the extension, and so may turn data into code. */
bool file_diff_changes_kind(const struct file_diff *diff);

/* Numbers the lines, masks secrets, and makes control characters visible. `secrets` may be NULL.
 * If `is_public`, only removed lines are masked. */
void file_diff_render(struct file_diff *diff, struct checkout_secrets *secrets, bool is_public);
/* After that, if the file is a package manager's lockfile: leaves out the checksums, which no
 * reader can judge. */
void file_diff_shorten_lockfile(struct file_diff *diff);
