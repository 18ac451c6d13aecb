/* A rule is TOOL or TOOL:PATTERN, where TOOL may hold * and ?. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Its form only: what a pattern means depends on the tool. */
int rule_check(const char *rule, struct error *why);
bool rule_governs(const char *rule, const char *tool);
/* NULL if the rule holds for every call of its tool. */
const char *rule_pattern(const char *rule);
/* Appends the flag and the rule, ready to be pasted into a shell. */
void rule_append_flag(struct buf *out, const char *flag, const char *rule);
