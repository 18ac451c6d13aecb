/* Which files of a tree may have changed, judged without reading them. .git is left out. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

struct listed_file {
	char *path;    /* from the top of the tree */
	char *version; /* differs whenever the file may; NULL if it is gone */
};

/* Regular files and links, sorted by path. Starts as { 0 }. */
struct file_list {
	struct listed_file *files;
	size_t count;
	uint64_t empty_dirs;   /* a hash of the paths of the empty directories; 0 for none */
	bool skips_unreadable; /* set by the caller: such a directory is no error */
};

#define AUTO_FILE_LIST AUTO(file_list_release)
void file_list_release(struct file_list *list);

int file_list_read(struct file_list *list, const char *top, struct error *why);
/* For an overlay: lists the files of its upper layer, and those of the lower that they hide. */
int file_list_read_layers(struct file_list *hidden, struct file_list *visible, const char *lower,
			  const char *upper, struct error *why);
/* Lists in `changes` what is new, changed or gone in `now`, except in or below `excluded`. */
void file_list_compare(const struct file_list *before, const struct file_list *now,
		       const struct strings *excluded, struct file_list *changes);
