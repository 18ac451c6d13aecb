/* The directories that --plugin and --skill name, either directly or as archives. */
#pragma once

#include "proc/temp.h"
#include "sandbox/sandbox.h"

/* Start with { .sandbox = ... }. */
struct plugin_dirs {
	struct sandbox *sandbox;
	struct temp temp; /* for unpacked archives, when the cache cannot be used */
};

/* Returns the directory, absolute and without links, for the caller to free. The unpacked copy of
 * an archive is guarded against tools, and may last only until plugin_dirs_release. */
char *plugin_dirs_resolve(struct plugin_dirs *dirs, const char *path, struct error *why);
void plugin_dirs_release(struct plugin_dirs *dirs);

/* Whether the checkout or a tool may have chosen what is at this absolute path. */
bool plugin_dirs_is_untrusted(const struct sandbox *sandbox, const char *path);
