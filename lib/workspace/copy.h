/* Two ways to give a tree a private, writable copy. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Copies what is in one directory to another, except the `skipped` paths, which start there. It
 * follows no link, and keeps times, so that make rebuilds nothing. */
int copy_tree(const char *from, const char *to, const struct strings *skipped, struct error *why);

/* Mounts an overlay of `from` at `to`, which copies a file only when it is written. The process
 * moves into a mount namespace of its own. Returns the upper layer, a new directory in `store`
 * whose path the caller frees; or NULL if no overlay can be had. */
char *copy_by_overlay(const char *from, const char *to, const char *store);
/* Whether a directory of an upper layer hides the lower one's, and all that is in it. */
bool copy_is_opaque(const char *dir);
