/* The directories that --plugin and --skill name, whether they came as directories or as archives.
 */
#pragma once

#include "proc/temp.h"
#include "sandbox/sandbox.h"

/* Start with { .sandbox = ... }. */
struct shelf {
	struct sandbox *sandbox;
	struct temp temp; /* stands in for a cache that cannot be used */
};

/* Returns the directory, absolute and without links, for the caller to free. The unpacked copy of
 * an archive is guarded against tools, and may last only until shelf_release. */
char *shelf_dir(struct shelf *shelf, const char *path, struct error *why);
void shelf_release(struct shelf *shelf);

/* Whether the checkout or a tool may have chosen what is at this absolute path. */
bool is_in_reach_of_tools(const struct sandbox *sandbox, const char *path);
