/* Reads git's config files without running git, and tells harmless settings from the rest. */
#pragma once

#include "base/buf.h"

struct git_setting {
	char *section, *name; /* in lower case */
	char *subsection;     /* "" for none */
	char *value;	      /* NULL for a name without "=" */
};

/* Starts as { 0 }. */
struct git_config {
	struct git_setting *settings;
	size_t count;
};

#define AUTO_GIT_CONFIG AUTO(git_config_release)

/* Appends the settings. Returns false at the first thing that git might read in another way. */
bool git_config_parse(struct git_config *config, const struct buf *text);
/* The same for a regular file, if there is one. It follows no include. */
void git_config_read(struct git_config *config, const char *path);
/* The last value, or NULL. */
const char *git_config_get(const struct git_config *config, const char *section,
			   const char *subsection, const char *name);
void git_config_release(struct git_config *config);
/* Appends the setting as a config file has it, under a header of its own. */
void git_setting_append(struct buf *out, const struct git_setting *setting);

/* What a changed config file is judged against. */
struct git_config_origin {
	const struct git_config *settings; /* as they were when the run began */
	const char *git_dir;
	const char *checkout; /* the top of the outermost working tree */
	bool is_submodule;
	bool is_new; /* a submodule that the run has cloned */
};

/* Whether the text differs from the origin only in settings that can neither run a program nor
 * redirect a fetch. */
bool git_config_is_harmless(const struct buf *text, const struct git_config_origin *origin);
/* Appends a config file that has only the harmless settings of the text. */
void git_config_append_harmless(struct buf *out, const struct buf *text,
				const struct git_config_origin *origin);
/* The directory that a value of core.worktree names, for the caller to free. NULL unless it is
 * below the checkout's top and outside every git directory. */
char *git_config_worktree(const struct git_config_origin *origin, const char *value);

/* Whether the text is the hook of that name which git-lfs installs. */
bool git_hook_is_lfs(const char *name, const struct buf *text);
