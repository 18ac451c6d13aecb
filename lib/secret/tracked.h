/* Asking git which values are in the project's own files, and so are no secrets. */
#pragma once

#include "sandbox/sandbox.h"
#include "secret/set.h"

/* The name of the commit at HEAD, or NULL if git cannot give one. The caller frees it. */
char *secret_head_commit(const struct sandbox *sandbox);

/* Searches the commit for all the values at once, and makes public each one that it holds. A
 * token in a secret file that git ignores does not count: it was committed by force. Returns false
 * if the search could not be finished. */
bool secret_publish_tracked(const struct sandbox *sandbox, const char *commit,
			    struct secret *const *secrets, size_t count);
