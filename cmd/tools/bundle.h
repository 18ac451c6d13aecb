/* Archives given in place of directories. Each is unpacked once, under the hash of its bytes. */
#pragma once

#include "base/error.h"

/* Returns the unpacked copy, for the caller to free: STORE/HASH, or the one directory in that if
 * the archive holds nothing else. Any number of processes may share a store, and be killed at any
 * moment. An archive that is refused leaves nothing behind. */
char *bundle_unpack(const char *archive, const char *store, struct error *why);
