/* What the files of this part share. */
#pragma once

#include "sandbox/process.h"

/* The Landlock ABI versions that brought something we use. */
enum {
	ABI_RENAME = 2,
	ABI_TRUNCATE = 3,
	ABI_TCP = 4,
	ABI_DEVICE_IOCTL = 5,
	ABI_SCOPES = 6,
	ABI_UNIX_PATHS = 9,
};

/* System calls that libseccomp may not know yet. They have one number on all architectures. */
enum {
	CALL_CACHESTAT = 451,
	CALL_FCHMODAT2 = 452,
	CALL_MAP_SHADOW_STACK = 453,
	CALL_FUTEX_WAKE = 454,
	CALL_FUTEX_WAIT = 455,
	CALL_FUTEX_REQUEUE = 456,
	CALL_MSEAL = 462,
	CALL_GETXATTRAT = 464,
	CALL_LISTXATTRAT = 465,
};

#define WORKER_NAME "agent-worker"

/* Planning. */

/* Adds a rule for what an absolute path leads to; does nothing if it does not exist. */
void sandbox_add_rule(struct sandbox *sandbox, const char *path, enum path_rule_kind kind);
/* Whether the path lies within a rule whose kind is in this range. */
bool sandbox_rules_cover(const struct sandbox *sandbox, const char *path, enum path_rule_kind first,
			 enum path_rule_kind last);

/* Whether commands can reach no host at all. */
bool sandbox_is_offline(const struct sandbox *sandbox);
/* Whether --writable names the path, or something below it. */
bool sandbox_lifts_within(const struct sandbox *sandbox, const char *path);
/* Drops the rules that make exactly this path read-only. */
void sandbox_remove_protection(struct sandbox *sandbox, const char *path);
/* Resolves the path that a one-line file holds after `prefix`. The caller frees it. */
char *sandbox_follow_pointer(const char *dir, const char *name, const char *prefix);

/* Expands one --protect, which the caller has made absolute if it starts with "~". */
int sandbox_plan_protected(struct sandbox *sandbox, const char *pattern, struct error *why);
void sandbox_plan_system(struct sandbox *sandbox);
/* Git's own directories get rules of the kind given. */
void sandbox_plan_repository(struct sandbox *sandbox, enum path_rule_kind kind);
int sandbox_plan_environment(struct sandbox *sandbox, const struct strings *extra,
			     struct error *why);

/* The files as one process sees them. */

enum sandbox_access { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE };

struct sandbox_region {
	char *path;
	enum sandbox_access access;
	const char *link; /* as in its rule */
	bool hides_names; /* of a hidden directory's entries, even at some cost */
};

/* Outer regions come before those that they hold, and the innermost decides. */
struct sandbox_view {
	struct sandbox_region *regions;
	size_t count;
};

struct sandbox_view sandbox_view_make(const struct sandbox *sandbox, const struct sandbox_job *job);
/* The innermost region that holds the path, or NULL. */
const struct sandbox_region *sandbox_view_find(const struct sandbox_view *view, const char *path);
/* Whether any writable region holds the path. That is all that Landlock asks, so in its tier a
 * protected file is writable until it is restored. */
bool sandbox_view_grants_write(const struct sandbox_view *view, const char *path);
void sandbox_view_release(struct sandbox_view *view);
/* An O_PATH descriptor. A planned path has no links, so a link is refused: a tool may have made it
 * to redirect a grant. */
int sandbox_open_planned(const char *path);

/* Confining. Each acts on the calling process, and fails with FAULT_SANDBOX_UNAVAILABLE. */

/* In the namespaces tier, the temporary directory is /tmp as well. $TMPDIR names this second mount,
 * since the workspace may be mounted in /tmp, and emptying $TMPDIR must not delete it. */
#define TEMP_MOUNT "/agentpipe-tmp"

/* Where the process finds its temporary directory; NULL if it has none. */
const char *sandbox_temp_path(const struct sandbox *sandbox, const struct sandbox_job *job);
/* In fresh namespaces: builds a root of nothing but the view, and moves into it. */
int sandbox_enter_mounts(const struct sandbox *sandbox, const struct sandbox_job *job,
			 const struct sandbox_view *view, struct error *why);
int sandbox_landlock_abi(void);
/* Whether the Landlock tier lets a process with these rights write the machine's /dev/shm. */
bool sandbox_grants_shared_memory(const struct sandbox *sandbox, unsigned rights);
int sandbox_enter_landlock(const struct sandbox *sandbox, const struct sandbox_job *job,
			   const struct sandbox_view *view, struct error *why);
int sandbox_restrict_syscalls(const struct sandbox *sandbox, unsigned rights, struct error *why);
/* Erases the environment, also from memory, and sets the planned one. */
void sandbox_enter_environment(const struct sandbox *sandbox, const char *temp);
/* After that: sets a variable unless the user has. A list of options gets ours before theirs. */
void sandbox_offer_variable(const char *name, const char *value);
