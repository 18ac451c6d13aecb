/* The files that a piece of work has changed, as they were before it and as they are after it. */
#pragma once

#include <sys/stat.h>

#include "base/table.h"
#include "proc/temp.h"
#include "sandbox/sandbox.h"
#include "workspace/checkpoint.h"

/* One version of a file. Starts as { 0 }, which is a file that does not exist. */
struct contents {
	mode_t mode;	  /* as st_mode: a regular file or a link */
	struct buf bytes; /* of a link, its target */
};

#define AUTO_CONTENTS AUTO(contents_release)
void contents_release(struct contents *contents);
/* These functions follow no link below `dir`. Writing replaces whatever is in the way, and removes
 * the file if `contents` has none. */
int contents_read(struct contents *contents, const char *dir, const char *path, struct error *why);
int contents_write(const struct contents *contents, const char *dir, const char *path,
		   struct error *why);
/* Removes the file alone, and none of the directories that it leaves empty. */
int contents_remove(const char *dir, const char *path, struct error *why);
/* All zero for what is neither a regular file nor a link. */
struct stat contents_status(const char *dir, const char *path);
/* Sets the time of a file's last change, if there is such a file. */
void contents_set_time(const char *dir, const char *path, struct timespec time);

struct change {
	char *path;	    /* from the top of the repository, like all paths here */
	char *name;	    /* from the workspace */
	const char *source; /* the directory that has the new version */
	bool existed, exists;
	bool is_lost;	   /* its old bytes are not known */
	bool is_generated; /* the snapshot found it in a build directory */
};

/* Set `sandbox`, which is borrowed and read-only, and call one of the work_from functions. */
struct work {
	const struct sandbox *sandbox;
	struct change *changes;
	size_t count;
	size_t lines; /* that a patch adds and removes */

	struct checkpoint *checkpoint; /* if set, the workspace has the new versions */
	struct temp temp;
	char *patched;
	/* By path: the directory that has the old version, where the workspace no longer does. */
	struct table old_sources;
};

#define AUTO_WORK AUTO(work_release)
void work_release(struct work *work);

/* Returns 0, SNAPSHOT_CONFLICT or -1. */
int work_from_patch(struct work *work, const struct buf *patch, struct error *why);
/* The same for a run's patch, of which `copy`, if not NULL, has the new versions. The work is as
 * the run saw it, though others have changed the workspace: those of its files that are known to
 * have changed are in `changed_meanwhile`. Borrows both. */
int work_from_copy(struct work *work, const struct buf *patch, const char *copy,
		   const struct strings *changed_meanwhile, struct error *why);
int work_from_snapshot(struct work *work, const char *id, struct error *why);
/* Adds the installed packages in which a run's copy differs from the repository. Borrows `dir`. */
int work_add_dependencies(struct work *work, const char *dir, struct error *why);

/* The path need not be that of a change. */
int work_read_before(const struct work *work, const char *path, struct contents *contents,
		     struct error *why);
int work_read_after(const struct change *change, struct contents *contents, struct error *why);
/* From a path to a name, and back. The caller frees it. */
char *work_name_of(const struct work *work, const char *path);
char *work_path_of(const struct work *work, const char *name);
