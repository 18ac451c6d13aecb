/* The directory of --held-out. */
#pragma once

#include "sandbox/sandbox.h"

/* Replaces *dir, which starts at the workspace, with its real path. Fails with
 * FAULT_BAD_INVOCATION if it has no files, or if hiding it in this sandbox would not keep tools
 * from reading them. */
int held_out_resolve(char **dir, const struct sandbox_request *request, struct error *why);
