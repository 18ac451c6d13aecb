/* The call without a name, by which the host has skills found and read inside the sandbox. */
#pragma once

#include "common/tool.h"

/* The argument `dir` is a skill, or holds skills. Emits {directory, name, description} for each, or
 * {directory, error}. `name` stands in for the name of the directory itself. With `named`, that
 * directory's own skill counts even if it is not meant for a model to choose. */
int survey(struct tool *tool, struct error *why);
