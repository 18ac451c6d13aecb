/*
 * The scripts of --before-call that tools could rewrite. A hook runs outside the sandbox, so it
 * must never run such a file itself. The program that resolves the settings notes each script's
 * digest, and every agent-run below it runs a private copy that has that digest.
 */
#pragma once

#include "config/run_settings.h"

/* Fills in the settings' hook_scripts and hook_digests. Fails with exit code 2 if a hook is empty,
 * or would run a file of the workspace in a way that a copy cannot replace. */
int hook_scripts_pin(struct run_settings *settings, struct error *why);

/* Copies the scripts into `dir`. Adds each hook to `commands`, changed to name the copies, and each
 * script's path to `originals`. FAULT_PROTECTED_FILE_CHANGED if one is not as it was pinned. */
int hook_scripts_copy(const struct run_settings *settings, const char *dir,
		      struct strings *commands, struct strings *originals, struct error *why);

/* Whether tools may write at an absolute path, or at a directory on the way to it. */
bool hook_scripts_is_exposed(const struct run_settings *settings, const char *path);
