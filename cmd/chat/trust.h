#pragma once

#include "base/error.h"

/*
 * If the workspace has a config of its own that is not trusted, shows it and asks on the terminal,
 * which must be in its usual mode. A yes goes into the user's config, and a no into the state
 * directory. `named` is --config, or NULL.
 */
int trust_ask(const char *workspace, const char *named, struct error *why);
