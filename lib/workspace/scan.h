/* Storing a directory as a tree (workspace/tree.h). It follows no link, and opens no special file.
 * agentpipe-undo(7) says what is left out. */
#pragma once

#include "base/table.h"
#include "json/json.h"
#include "workspace/tree.h"

struct scan {
	/* Set by the caller. All paths are absolute. */
	struct tree_store *store;
	const struct strings *excluded; /* as if they were not there */
	bool is_repository;		/* the whole directory is git's */
	/* The base is this turn's snapshot, and decides what is left out among the files it has. */
	bool follows_base;
	bool rereads;		    /* compares bytes even where the times have not changed */
	bool distrusts_tmpfs;	    /* does so on tmpfs, where a write by mmap keeps the times */
	bool is_durable;	    /* what is stored is on disk when scan_tree returns */
	const struct table *wanted; /* files that are stored whatever they are; may be NULL */
	/* Whether git ignores the path: 1, 0, or -1 if nobody can tell. May be NULL. */
	int (*is_ignored)(void *context, const char *path);
	void *context;
	cJSON *left_out; /* an array that gets {path, reason}; may be NULL */

	/* These add up over scans. */
	int64_t file_count, bytes_stored;
	bool has_links;
};

/* Stores only what differs from `base`, an earlier tree or a zero node. A directory that is missing
 * gives a zero node. After a failure, nothing that the scan stored remains. */
int scan_tree(struct scan *scan, const char *path, const struct tree_node *base,
	      struct tree_node *tree, struct error *why);
