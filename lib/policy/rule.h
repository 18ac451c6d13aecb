/* A rule is TOOL or TOOL:PATTERN, where TOOL may hold * and ?. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum rule_effect { RULE_ALLOW, RULE_DENY };

/* Which kind of argument a tool's patterns match. */
enum subject_kind { SUBJECT_NONE, SUBJECT_PATH, SUBJECT_COMMAND, SUBJECT_URL };

struct standard_tool {
	const char *name;
	enum subject_kind subject;
	const char *claude_names; /* what Claude Code calls it, separated by spaces */
	const char *covered_by;	  /* another tool whose rules hold for this one too */
	bool reads_files;	  /* so deny rules for read_file hold for it */
};

/* The tools that come with agentpipe, loaded or not. The last has no name. */
extern const struct standard_tool standard_tools[];

/*
 * Reads one rule as a user wrote it, in our form or in Claude Code's, and adds it to `rules` in
 * ours. A deny rule may become two. Our form is left as it is. Only the syntax
 * is checked, since what a pattern means depends on the tool. Fails with FAULT_BAD_INVOCATION.
 */
int rule_parse(struct strings *rules, const char *text, enum rule_effect effect, struct error *why);
/* Fails, and names the character, if the UTF-8 text has one that cannot be seen. */
int rule_check_visible(const char *text, struct error *why);

/* Whether the rule is about this tool, by the tool's own name or by one that covers it. */
bool rule_governs(const char *rule, enum rule_effect effect, const char *tool);
/* Whether it would name the tool but for case, hyphens and underscores. */
bool rule_resembles(const char *rule, const char *tool);
/* The standard tool that the rule resembles, by our name or by Claude Code's; or NULL. */
const char *rule_resembled_tool(const char *rule);
/* The TOOL part. The caller frees it. */
char *rule_tool(const char *rule);
/* NULL if the rule holds for every call of its tool. */
const char *rule_pattern(const char *rule);
/* Appends the flag and the rule, ready to be pasted into a shell. */
void rule_append_flag(struct buf *out, const char *flag, const char *rule);
