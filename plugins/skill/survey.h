/* The call without a name, by which the host has skills found and read inside the sandbox. */
#pragma once

#include "toolkit/tool.h"

/* The argument `folder` is a skill, or holds skills. Emits {folder, name, description} for each, or
 * {folder, error}. `name` stands in for the name of the folder itself. With `named`, that folder's
 * own skill counts even if it is not meant for a model to choose. */
int survey(struct tool *tool, struct error *why);
