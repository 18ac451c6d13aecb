/*
 * What the kernel lets a tool do. A sandbox is planned once from the flags, and each process
 * started in it is confined for life, with all its descendants. agentpipe-sandbox(7) has the rules.
 */
#pragma once

#include <sys/types.h>

#include "json/json.h"

/* The directories of a checkout that may hold one named skills. */
#define SKILL_PARENTS \
	".agents", ".agent", ".claude", ".codex", ".gemini", ".github", ".cursor", ".opencode"

/* From the tightest to the loosest. */
enum sandbox_mode { SANDBOX_READONLY, SANDBOX_WORKSPACE, SANDBOX_NONE };
#define SANDBOX_MODE_NAMES "readonly|workspace|none"

/* From the strongest to the weakest. */
enum sandbox_tier { TIER_NAMESPACES, TIER_LANDLOCK, TIER_NONE };

/* Without any of these, a process can compute, and read the system's own files. */
enum sandbox_right {
	RIGHT_READ = 1 << 0,
	RIGHT_WRITE = 1 << 1,
	RIGHT_EXEC = 1 << 2,
	RIGHT_NETWORK = 1 << 3,
	RIGHT_LOOPBACK = 1 << 4, /* instead: a network of its own, if the tier can make one */
	RIGHT_CHECK = 1 << 5,	 /* RIGHT_WRITE covers the workspace in spite of --writable */
	RIGHT_OWN_CODE = 1 << 6, /* it runs no tool, so it skips the slow allow-list of calls */
};

/* The flags of the same names. Relative paths start at the workspace. */
struct sandbox_request {
	const char *cwd;
	enum sandbox_mode mode;
	const struct strings *writable, *readable, *hide, *run_files, *env;
	const struct strings *hide_from_model, *protect, *allow_hosts; /* may be NULL */
	int64_t max_memory;
	bool network;
	bool is_for_copy; /* sandbox_redirect will follow */
};

/* Where two rules have the same path, the later kind counts. */
enum path_rule_kind {
	PATH_RULE_SYSTEM,    /* readable even without RIGHT_READ */
	PATH_RULE_SECRET,    /* hidden by default */
	PATH_RULE_READABLE,  /* with RIGHT_READ */
	PATH_RULE_PRODUCTS,  /* writable with RIGHT_CHECK, else readable */
	PATH_RULE_WRITABLE,  /* with RIGHT_WRITE */
	PATH_RULE_PROTECTED, /* never writable */
	PATH_RULE_HIDDEN,    /* by --hide */
};

struct path_rule {
	char *path;  /* absolute, with no links */
	char *alias; /* the path that led here, if that went through a link */
	char *link;  /* if set, a link in a job's temporary directory to mount here instead */
	enum path_rule_kind kind;
	bool spares_checks; /* it does not bind a process with RIGHT_CHECK */
	bool shows_names;   /* the Landlock tier may let a hidden directory be listed */
};

struct sandbox {
	enum sandbox_mode mode;
	enum sandbox_tier tier;
	int landlock_abi; /* 0 without Landlock */
	bool network, allows_hosts;
	char *workspace;
	char *repository; /* the top of the checkout that holds the workspace, else the workspace */
	char *home;	  /* NULL if there is none */
	char *git_dir, *git_common; /* the checkout's own, and what its worktrees share; or NULL */
	char *scratch_copy;	    /* a copy that tools find at the repository's path, or NULL */
	bool is_moved;		    /* instead, every path here has been moved into a copy */
	char *moved_from;	    /* then, the original repository */
	bool is_for_copy;	    /* as in the request */
	struct strings git_configs; /* the user's and the system's, with those that they include */
	bool git_depends_on_path;   /* one of them has an includeIf for some git directories */
	struct path_rule *rules;
	size_t rule_count;
	struct strings controls;  /* files that steer git or agentpipe, and so must not change */
	struct strings run_files; /* by --run-file: agent-run itself may change them */
	struct strings
		agent_files;	  /* they steer agents, and only a branch switch may change them */
	struct strings protected; /* by --protect, with each glob expanded */
	struct strings lifted;	/* by --writable: not protected, though a directory above may be */
	struct strings granted; /* by --readable and --writable */
	struct placeholder *placeholders; /* for --writable paths that were missing */
	size_t placeholder_count;
	struct strings environment;
	int64_t max_memory; /* as in the request */
	/* The ports of the machine's loopback to which commands may connect in the Landlock tier.
	 */
	struct sandbox_port *open_ports; /* see gateway.h */
	size_t open_port_count;
	bool tracks_reads; /* into read_log, which is borrowed; see track.h */
	int read_log;
};

/* Fills in a zeroed sandbox, all but its tier. Release it even after a failure. */
int sandbox_plan(struct sandbox *sandbox, const struct sandbox_request *request, struct error *why);
/* Protects a file that configures git or later runs, whether or not it exists. */
void sandbox_add_control(struct sandbox *sandbox, const char *path);
/* Protects a file that holds settings of this run. Unlike a run file, nobody may change it. */
void sandbox_add_settings_file(struct sandbox *sandbox, const char *path);
/* Guards a file or directory of code as git's hooks are guarded. */
void sandbox_guard_code(struct sandbox *sandbox, const char *path);
/* Lets tools read one more absolute path. Returns false instead if --hide covers it. */
bool sandbox_add_readable(struct sandbox *sandbox, const char *path);
/* The same for writing, whatever the mode. */
bool sandbox_add_writable(struct sandbox *sandbox, const char *path);
/* Whether --hide covers what an absolute path leads to. */
bool sandbox_hides(const struct sandbox *sandbox, const char *path);
/* Whether some tool or check may write at a path that is absolute and has no links. */
bool sandbox_may_write(const struct sandbox *sandbox, const char *path);
/* A hidden path that the Landlock tier cannot hide, or NULL. */
const char *sandbox_find_unhideable(const struct sandbox *sandbox);
/* Whether that tier lets tools list a hidden directory. */
bool sandbox_shows_hidden_names(const struct sandbox *sandbox);
void sandbox_release(struct sandbox *sandbox);

/* Once the tier is settled: gives tools this copy of the repository in place of the original. */
int sandbox_redirect(struct sandbox *sandbox, const char *copy, struct error *why);
/* Where we find what tools find at a path. The caller frees it. */
char *sandbox_locate(const struct sandbox *sandbox, const char *path);
/* The text, with relative paths for any that show the copy's random name. The caller frees it. */
char *sandbox_rewrite_paths(const struct sandbox *sandbox, const char *text);

const char *sandbox_tier_name(enum sandbox_tier tier);

/* Sets the tier to the best one in which `try` starts a process, and checks its guards. */
int sandbox_choose_tier(struct sandbox *sandbox,
			int (*try)(void *context, const struct sandbox *, struct error *why),
			void *context, struct error *why);
/* The `sandbox` field of an event. The caller frees it. */
cJSON *sandbox_describe(const struct sandbox *sandbox);

struct sandbox_gap {
	const char *name, *meaning;
};

/* Walks the default guards that the tier lacks: start from NULL, and stop at NULL. */
const struct sandbox_gap *sandbox_next_gap(const struct sandbox *sandbox,
					   const struct sandbox_gap *after);

/* If a failure's text looks like the sandbox's doing: a sentence that names the flag. Else NULL. */
const char *sandbox_hint(const struct sandbox *sandbox, const char *text);

/* Whether an absolute path in the workspace resolves to `real` outside it. With such a link, a
 * checkout could make `--writable src` grant any directory. */
bool sandbox_is_link_out(const struct sandbox *sandbox, const char *path, const char *real);
