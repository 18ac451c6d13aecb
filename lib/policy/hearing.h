/* One call before the policy: what policy.c hands to the judge for its kind of subject. */
#pragma once

#include "policy/path.h"
#include "policy/policy.h"

struct hearing {
	const char *tool;
	const char *subject; /* NULL if the argument is not a string */
	struct site site;
	bool writes;
	/* The tool's rules that have a pattern. The others are already applied. */
	struct strings allow, deny;
	bool needs_allow; /* it runs only if `allow` covers it */
	struct verdict *verdict;
};

/* Each of these records a refusal, and returns false. */
bool refuse(struct hearing *hearing, const char *format, ...) PRINTF_LIKE(2);
bool refuse_by_rule(struct hearing *hearing, const char *rule);
bool refuse_as_forbidden(struct hearing *hearing, const char *deed);
/* Notes a rule that would permit the call; a NULL pattern for the whole tool. */
void hearing_needs(struct hearing *hearing, const char *pattern);

/* command.c */
bool judge_command(struct hearing *hearing);
bool command_pattern_is_valid(const char *pattern);
