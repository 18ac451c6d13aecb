/*
 * A child's environment, as a list of NAME=VALUE. It starts empty, and holds only what is added:
 * a child that is to inherit all of ours is given `environ`.
 */
#pragma once

#include "base/buf.h"

/* Adds those of our variables for which `keep` is true. It is given NAME=VALUE. */
void environment_inherit_if(struct strings *environment,
			    bool (*keep)(const void *context, const char *variable),
			    const void *context);
/* Adds those of our variables that are listed, as environment_is_listed has it. */
void environment_inherit(struct strings *environment, const char *names);
/* Adds the variable, in place of any of that name. */
void environment_set(struct strings *environment, const char *name, const char *value);
/* The value of a variable, or NULL. */
const char *environment_get(const struct strings *environment, const char *name);

/* Whether NAME or NAME=VALUE is among names that spaces separate. "LC_*" stands for a prefix. */
bool environment_is_listed(const char *names, const char *variable);
