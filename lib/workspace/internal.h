/* What the files of this part share. */
#pragma once

#include "proc/temp.h"
#include "workspace/scratch.h"

struct entry {
	char *path;    /* from the top of the repository */
	char *version; /* differs whenever the file may; NULL if it is gone */
};

/* Sorted by path. Starts as { 0 }. */
struct listing {
	struct entry *entries;
	size_t count;
};

struct scratch {
	struct temp temp;
	int lock;
	char *store;		/* in the temporary directory; it holds all else */
	char *tree;		/* the copy */
	char *upper;		/* where the overlay puts changes; NULL without one */
	struct sandbox source;	/* the original, read-only: where our own git runs */
	struct listing initial; /* of a copy that is no overlay */
	struct strings spared;	/* the run's own files, which are never part of the patch */
	char *kept;
	struct buf saved; /* describes the changes that the kept file has */
	bool was_restored;
};

/* overlay.c: returns whether it could mount one at scratch->tree. */
bool overlay_mount(struct scratch *scratch);
/* Whether a directory of the upper layer hides the original's, and all that was in it. */
bool overlay_is_opaque(const char *dir);

/* copy.c: copies what is in one directory to another, but for some paths that start there. */
int copy_tree(const char *from, const char *to, const struct strings *skipped, struct error *why);

/* changes.c */
int listing_read(struct listing *listing, const char *top, struct error *why);
void listing_release(struct listing *listing);
/* The files that tools may have changed, made or removed. */
int changes_find(const struct scratch *scratch, struct listing *changes, struct error *why);

/* git.c: each is a step of git.sh. */
int git_record_base(const struct scratch *scratch, struct error *why);
/* Does nothing if the files have its changes already. */
int git_apply(const struct scratch *scratch, const struct buf *patch, struct error *why);
/* Appends a patch that is UTF-8, whatever the files are. */
int git_diff(const struct scratch *scratch, const struct listing *changes, struct buf *patch,
	     struct error *why);
/* After git_diff: adds the files that its patch changes or deletes. */
int git_list_originals(const struct scratch *scratch, struct strings *paths, struct error *why);

#define PATCH_MAX (128 * MIB)
/* The length of the part that starts at this offset, and is about one file. */
size_t patch_part_length(const struct buf *patch, size_t offset);
