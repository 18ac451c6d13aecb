/* Which files of the workspace have changed, by whatever means, for --after-change. */
#pragma once

#include "sandbox/sandbox.h"
#include "workspace/changes.h"

/* Starts as { 0 }. */
struct changed_files {
	struct file_list listed;
	bool has_listed;
};

/* The files that are new or modified since the last call, as an array of paths from the workspace.
 * It is empty the first time. The run's own files, and those that git ignores, are left out. */
cJSON *changed_files_take(struct changed_files *files, const struct sandbox *sandbox,
			  struct error *why);
void changed_files_release(struct changed_files *files);
