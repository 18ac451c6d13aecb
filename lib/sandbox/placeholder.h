/*
 * The kernel can grant only what exists. So a --writable path that is missing is made, empty and
 * with the time 0, before a tool may write, and is removed again unless something was written.
 */
#pragma once

#include "sandbox/sandbox.h"

struct placeholder {
	char *path;
	bool is_dir;
	size_t made_names; /* how many of the path's last names we make; 0 if tools can do that */
};

/* A path that cannot be made stays closed to tools. */
void placeholders_make(const struct sandbox *sandbox);
void placeholders_remove_unused(const struct sandbox *sandbox);
