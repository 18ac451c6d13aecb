/*
 * The store of snapshots: immutable trees of files, in packs under the user's state directory.
 *
 * A node gives the place of its bytes: a file's contents, a link's target, or a directory's listing
 * of nodes. A new tree shares the places of all that has not changed, so it costs only its changes,
 * and comparing two trees skips what they share. Nothing is hashed, and no git filter is involved.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/lock.h"
#include "base/path.h"

enum node_flag {
	NODE_LEFT_OUT = 1 << 0,	  /* its bytes are not stored */
	NODE_GENERATED = 1 << 1,  /* it is, or lies in, a dependency or build directory */
	NODE_UNREADABLE = 1 << 2, /* which is why it is left out */
	NODE_RECENT = 1 << 3,	  /* it was so new that another write could have kept its times */
	NODE_LINKED = 1 << 4,	  /* its pack is a hard link to the file */
};

/* As stored, in the machine's byte order. All zero where there is no file. */
struct tree_node {
	int64_t pack, offset, size;
	int64_t inode, mtime_ns, ctime_ns; /* zero for a directory that could be read */
	uint32_t mode, uid, gid;
	uint16_t flags;
	uint16_t attributes_size; /* of the extended attributes, which follow the bytes */
};

/* Starts as { 0 }. */
struct tree_store {
	char *dir;
	int lock_fd, packs_fd;
	struct {
		int64_t pack;
		int fd;
	} open_packs[16];
};

/* Landlock cannot keep tools from a state directory that lies where they write. Such a run's store
 * is a private directory in /var/tmp instead, whose name follows from the state directory. */
enum tree_store_place {
	STORE_IN_STATE,
	STORE_IN_STATE_IF_PRESENT,
	STORE_APART,
	STORE_APART_IF_PRESENT
};

#define AUTO_TREE_STORE AUTO(tree_store_close)
int tree_store_open(struct tree_store *store, enum tree_store_place place, struct error *why);
void tree_store_close(struct tree_store *store);

/* Locks by name, as lock_take does. The locks last until they are dropped or the store is closed.
 * Whoever makes or reads a tree that no record names holds TREE_LOCK_PACKS as a reader. */
#define TREE_LOCK_PACKS "packs"
int tree_store_lock(const struct tree_store *store, const char *name, enum lock_kind kind,
		    int64_t deadline, struct error *why);
void tree_store_unlock(const struct tree_store *store, const char *name);
/* Whether another process still holds a lock as its writer at the deadline. */
bool tree_store_is_locked(const struct tree_store *store, const char *name, int64_t deadline);

struct pack_name {
	char text[17];
};

struct pack_name tree_pack_name(int64_t pack);

/* Each of these appends, and fails with FAULT_BAD_INPUT if the store is damaged. */
int tree_read(struct tree_store *store, const struct tree_node *node, struct buf *bytes,
	      struct error *why);
/* For each attribute: its name, NUL, the value's length as a uint16_t, and the value. */
int tree_read_attributes(struct tree_store *store, const struct tree_node *node,
			 struct buf *attributes, struct error *why);
/* Writes a node's bytes to an empty file. */
int tree_extract(struct tree_store *store, const struct tree_node *node, int fd, struct error *why);
/* Whether an open file starts with the node's bytes. False if either cannot be read. */
bool tree_matches_file(struct tree_store *store, const struct tree_node *node, int fd);
/* Copies at most `size` bytes to an empty file, keeping holes. Returns how many, or -1. */
int64_t tree_copy_bytes(int from, int64_t offset, int64_t size, int to);

/* A directory's entries, in the order of strcmp. Starts as { 0 }. */
struct tree_listing {
	struct buf bytes;
	size_t next;
	const char *name; /* of the current entry; NULL at the end */
	struct tree_node node;
};

#define AUTO_TREE_LISTING AUTO(tree_listing_release)
/* Moves to the first entry. A node that is no stored directory has none. */
int tree_listing_open(struct tree_listing *listing, struct tree_store *store,
		      const struct tree_node *dir, struct error *why);
void tree_listing_advance(struct tree_listing *listing);
void tree_listing_release(struct tree_listing *listing);
void tree_listing_append(struct buf *bytes, const char *name, const struct tree_node *node);

/* Finds a relative path, which may be "". `found` is zero if the tree has no such file. */
int tree_find(struct tree_store *store, const struct tree_node *root, const char *path,
	      struct tree_node *found, struct error *why);

/* Whether inode, size and times are the same. */
bool tree_same_version(const struct tree_node *a, const struct tree_node *b);
/* A word that stays the same when a file is renamed. The caller frees it. */
char *tree_identity(const struct tree_node *node);
/* Whether mode, owner and bytes are the same, leaving aside what a directory holds. Two copies of
 * git's index are the same if they stage the same, since even `git status` rewrites that file. */
bool tree_same(struct tree_store *store, const char *path, const struct tree_node *a,
	       const struct tree_node *b);

struct tree_change {
	char *path;
	struct tree_node old, new;
};

/* Starts as { 0 }. */
struct tree_changes {
	struct tree_change *items;
	size_t count;
};

#define AUTO_TREE_CHANGES AUTO(tree_changes_release)
void tree_changes_release(struct tree_changes *changes);

/* Adds what is not the same in two trees that stand at `path`, a directory before its entries. */
int tree_compare(struct tree_store *store, const char *path, const struct tree_node *old,
		 const struct tree_node *new, struct tree_changes *changes, struct error *why);

/* Into the order of tree_compare. */
void tree_changes_sort(struct tree_changes *changes);
/* What a path became in a sorted list of changes; NULL if it is not there. */
const struct tree_node *tree_changes_find_new(const struct tree_changes *changes, const char *path);
/* Empties `earlier` into `changes`, and sorts them. Each path then leads from its first old version
 * to its last new one, and is dropped if those are the same. */
void tree_changes_merge(struct tree_store *store, struct tree_changes *changes,
			struct tree_changes *earlier);

/* An O_PATH descriptor of an absolute directory, reached through no link; or -1 with errno. */
int tree_open_dir(const char *path);
