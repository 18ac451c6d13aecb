/*
 * Where the tools' caches are kept between runs: $XDG_CACHE_HOME/agentpipe/builds/SCOPE. A scope
 * belongs to one repository. It has a directory for each role, and numbered homes, each of which
 * one process uses at a time. Tools may write only within those, so nothing here looks inside them
 * but to measure or remove.
 */
#pragma once

#include "sandbox/sandbox.h"

struct cache_scope {
	char *dir;
	int lock; /* while it or a copy is open, the home is ours and the scope is not pruned */
	int home; /* its number: the lowest that was free */
};

/* Fails if there is no place that is private and out of the tools' reach, or none is wanted. From
 * time to time it also starts a child that prunes the store, and that dies with the caller. */
int cache_scope_open(struct cache_scope *scope, const struct sandbox *sandbox);
/* Whether the checkout or a tool decides what an absolute path leads to. */
bool cache_path_is_untrusted(const struct sandbox *sandbox, const char *path);
