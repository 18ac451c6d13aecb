/* How a depfile spells names. make and ninja agree on most, but not on "%" and "=". */
#pragma once

#include "base/buf.h"

#define DIALECT_NAMES "auto|make|ninja"
enum dialect { DIALECT_AUTO, DIALECT_MAKE, DIALECT_NINJA };

/* ninja's if it is the nearest of the two among our ancestors, and otherwise make's. */
enum dialect dialect_detect(void);
bool dialect_can_name(enum dialect dialect, const char *name);
/* Each name must be one that it can. */
void dialect_write_rules(enum dialect dialect, struct buf *out, const char *target,
			 const struct strings *names);
