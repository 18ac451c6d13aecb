/* What the files behind policy.h share. */
#pragma once

#include "policy/path.h"
#include "policy/policy.h"
#include "policy/rule.h"

/* One call that is being checked. */
struct policy_check {
	const char *tool;
	const char *subject; /* the argument that patterns match; NULL if it is not a string */
	const char
		*workdir; /* where a command starts, as the call says it; NULL for the workspace */
	struct path_context context;
	bool writes;
	/* The tool's rules that have a pattern. The others are already applied. */
	struct strings allow, deny;
	bool needs_allow; /* the call runs only if `allow` covers it */
	struct policy_verdict *verdict;
};

/* policy.c. Each of these three records a refusal, and returns false. */
bool check_refuse(struct policy_check *check, const char *format, ...) PRINTF_LIKE(2);
bool check_refuse_by_rule(struct policy_check *check, const char *rule);
bool check_refuse_as_forbidden(struct policy_check *check, const char *action);
/* Notes an allow rule that would permit the call; a NULL pattern for the whole tool. */
void check_suggest_rule(struct policy_check *check, const char *pattern);

/* An unknown subject_kind counts as none, so that no pattern is misread. */
enum subject_kind tool_subject_kind(const cJSON *tool);
bool server_confines(const struct policy_server *server);
/* Whether the server's paths may be those of another machine. */
bool server_is_remote(const struct policy_server *server);
struct path_context server_path_context(const struct policy_server *server);

/* command.c */
bool check_command(struct policy_check *check);
/* Why the pattern cannot match what its author meant, or NULL. */
const char *command_pattern_problem(const char *pattern, enum rule_effect effect);
