/*
 * The record of one turn: the trees (workspace/tree.h) of its workspace before and after, kept as
 * records/ID.json in the store. The trees that no record names are pruned.
 */
#pragma once

#include "workspace/scan.h"

enum record_state { RECORD_DONE, RECORD_UNDOING, RECORD_UNDONE, RECORD_REDOING };

/* The workspace, another directory of the project, or git's directory where that lies outside
 * them. No root holds another. */
struct record_root {
	char *path;
	bool is_repository;
	struct tree_node before, after;
	struct tree_node *undone; /* the tree as each undo found it, for redo */
	size_t undone_count;
};

/* Starts as { 0 }. Paths are absolute, and without links. */
struct record {
	char *id, *workspace;
	/* A resumed turn has a record for each attempt. This is the first one's id. */
	char *turn_id;
	char *program;			     /* that made the run; may be NULL */
	char *git_dir, *git_common;	     /* as in struct sandbox; both or neither may be NULL */
	char *session_id, *run_id, *journal; /* each may be NULL */
	int64_t started_ms, ended_ms;	     /* Unix time; 0 while `after` is not known */
	bool is_taken;			     /* `before` is known */
	enum record_state state;
	struct strings excluded;
	struct record_root *roots;
	size_t root_count;
};

#define AUTO_RECORD AUTO(record_release)
void record_release(struct record *record);

/* FAULT_BAD_INPUT if there is no such record. */
int record_load(const struct tree_store *store, const char *id, struct record *record,
		struct error *why);
/* The same, from whichever store has it. It opens that one, which starts as { 0 }, and keeps the
 * record's trees from being pruned until it is closed. */
int record_open(struct tree_store *store, const char *id, struct record *record, struct error *why);
/* Once an undo has begun, the record is on disk when this returns. */
int record_save(const struct tree_store *store, const struct record *record, struct error *why);
void record_remove(const struct tree_store *store, const char *id);

/* Starts as { 0 }. */
struct record_list {
	struct record *items;
	size_t count;
};

#define AUTO_RECORD_LIST AUTO(record_list_release)
/* The latest to start comes first. One that cannot be read is skipped. */
void record_list_read(const struct tree_store *store, struct record_list *list);
void record_list_release(struct record_list *list);

/* Sets `before` in each root. The last snapshot of the same directory saves the work. The caller
 * fills in the scan, apart from what the record says. */
int record_take(struct record *record, struct scan *scan, struct error *why);
/* Stores a root as it is now, for comparison with `before`. */
int record_scan(const struct record *record, const struct record_root *root, struct scan *scan,
		struct tree_node *now, struct error *why);
/* Does that for each root, and sets its `after`. */
int record_scan_after(struct record *record, struct scan *scan, struct error *why);
/* Adds what differs between `before` and `after` in each root. */
int record_compare(struct tree_store *store, const struct record *record,
		   struct tree_changes *changes, struct error *why);

/* The root that holds a path; or NULL. */
const struct record_root *record_root_of(const struct record *record, const char *path);
/* The length of the start of the path that is git's directory; 0 if the path lies in none. */
size_t record_repository_length(const struct record *record, const char *path);
/* Whether a path is, or lies in, a directory of objects: git's, a submodule's or that of Git LFS.
 */
bool record_is_object(const struct record *record, const char *path);
/* The path from the workspace if it lies inside, else the path itself. */
const char *record_show_path(const struct record *record, const char *path);
/* Finds an absolute path in the `before` trees, as tree_find does. */
int record_find(struct tree_store *store, const struct record *record, const char *path,
		struct tree_node *found, struct error *why);

/* What agent-session takes as the name of the session or run that made a record. */
const char *record_name(const struct record *record);

/* The process that makes a record holds the lock named by its id, and this one too for as long as
 * the turn runs. The caller frees the name. */
char *record_running_lock(const struct record *record);

#define RECORD_AGE_MAX_MS (30 * DAY_MS)

/* Removes records that are older than that, then the oldest while the store is above its size, and
 * then the packs that nothing needs. Does nothing while another process makes a tree. */
void record_prune(struct tree_store *store, int64_t age_max_ms);
/* The same, if it was not done in the last hour or the caller has stored over 64 MiB. */
void record_prune_if_due(struct tree_store *store, int64_t bytes_stored);
