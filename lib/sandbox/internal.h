/* What the files of this part share. */
#pragma once

#include "sandbox/process.h"

/* The Landlock ABI versions that brought something we use. */
enum {
	ABI_RENAME = 2,
	ABI_TRUNCATE = 3,
	ABI_DEVICE_IOCTL = 5,
	ABI_SCOPES = 6,
	ABI_UNIX_PATHS = 9,
};

#define WORKER_NAME "agent-worker"

/* Planning. */

/* Adds the place that an absolute path leads to; does nothing if there is none. */
void place_add(struct sandbox *sandbox, const char *path, enum place_kind kind);
/* Whether the path lies within a place whose kind is in this range. */
bool place_covers(const struct sandbox *sandbox, const char *path, enum place_kind first,
		  enum place_kind last);

void plan_system(struct sandbox *sandbox);
/* Git's own directories become places of the kind given. */
void plan_repository(struct sandbox *sandbox, enum place_kind kind);
int plan_environment(struct sandbox *sandbox, const struct strings *extra, struct error *why);

/* The files as one process sees them. */

enum access { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE };

struct region {
	char *path;
	enum access access;
	bool conceal_names; /* of a hidden directory's entries, even at some cost */
};

/* Outer regions come before those that they hold, and the innermost decides. */
struct view {
	struct region *regions;
	size_t count;
};

struct view view_make(const struct sandbox *sandbox, const struct sandbox_job *job);
/* The innermost region that holds the path, or NULL. */
const struct region *view_find(const struct view *view, const char *path);
void view_release(struct view *view);
/* An O_PATH descriptor. A link on the way is an error: it was not there when the plan was made. */
int open_planned(const char *path);

/* Confining. Each acts on the calling process, and fails with FAULT_SANDBOX_UNAVAILABLE. */

/* In the namespaces tier, the temporary directory is /tmp as well. But the workspace may be mounted
 * there, and emptying $TMPDIR must not reach it. */
#define TEMP_MOUNT "/agentpipe-tmp"

/* Where the process finds its temporary directory; NULL if it has none. */
const char *temp_inside(const struct sandbox *sandbox, const struct sandbox_job *job);
/* In fresh namespaces: builds a root of nothing but the view, and moves into it. */
int mounts_enter(const struct sandbox *sandbox, const struct sandbox_job *job,
		 const struct view *view, struct error *why);
int landlock_kernel_abi(void);
int landlock_enter(const struct sandbox *sandbox, const struct sandbox_job *job,
		   const struct view *view, struct error *why);
int syscalls_restrict(const struct sandbox *sandbox, unsigned rights, struct error *why);
/* Drops capabilities and sets limits, then applies Landlock and seccomp. */
int confine(const struct sandbox *sandbox, const struct sandbox_job *job, const struct view *view,
	    struct error *why);
/* Erases the environment, also from memory, and sets the planned one. */
void environment_enter(const struct sandbox *sandbox, const char *temp);
