/*
 * The caches of package managers and compilers, for one confined process. agent-tools(1) has the
 * rules, and ecosystems.json the facts. Each of its entries may have:
 *
 * commands, manifests  words of a command, and files of a project, which show that it is used
 * locks                the project's lock files
 * user                 the user's own cache: the first of these whose names are all set
 * cache                ours, if not {data}; `links` are its names that lead into {data}
 * exclusive            processes that run side by side do not share {data}
 * variables            for commands. The user's own win, but for the one that it `replaces`
 * when_used, offline   more, once it is used; and without a network, if the user has downloads
 * offline_unlocked     the same, if the project has no lock file either
 * downloads            what is readable and reused of the user's cache; see cache_seed.c for
 *                      `entries`, `changes`, `by_digest` and `rebuilt`
 * unpacked             if the user's cache has this, it serves as it is offline, until
 *                      ours has `archives` of its own; `read_only` has the variables for that
 * settings             the user's files, copied `to` the home as mirrors.h describes
 *
 * {data} is kept between runs. {home} is emptied for each process, so no setting persists, and has
 * the same path for the model and its check. {cache} is the user's own if tools may write that.
 * {NAME} is a variable, and {=NAME} a setting in the user's files.
 */
#pragma once

#include "sandbox/process.h"

/* Starts as { .lock = -1 }, which is no caches. */
struct caches {
	const struct sandbox *sandbox;
	cJSON *facts;
	struct ecosystem *ecosystems;
	size_t count;
	char *home, *data;
	char *old_home; /* caches_release removes it, while the new process confines itself */
	char *fallback; /* the data of another role, for what the user has not downloaded either */
	int lock;	/* to hold until all that the process started has ended */
	int home_number;
	struct strings readable, writable;
	struct strings project_files;
};

/* Before the fork: finds a place for a job that runs commands, and reads the user's settings. It
 * writes nothing where tools can. Without a lasting place, the temporary directory serves. */
void caches_plan(struct caches *caches, const struct sandbox *sandbox,
		 const struct sandbox_job *job);
void caches_release(struct caches *caches);

/* Appends the user's own settings for package managers, from variables and from files. The caller
 * releases the text with mirrors_erase. */
void caches_read_settings(const struct sandbox *sandbox, struct buf *text);

/* In the confined process: fills the home, sets the variables, and seeds the caches that the
 * project's files call for. It borrows `caches` for life. */
void caches_enter(struct caches *caches);
/* After that, seeds those that a command names. Does nothing in a process without caches. */
void caches_prepare_for(const char *command);
