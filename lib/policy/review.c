/* Before the first request: whether the rules make sense for the tools that there are. */
#include "base/text.h"
#include "policy/hearing.h"
#include "policy/host.h"
#include "policy/rule.h"
#include "policy/subject.h"

static const char *pattern_problem(const struct policy_server *server, enum subject_kind kind,
				   const char *pattern)
{
	if (kind == SUBJECT_COMMAND && !command_pattern_is_valid(pattern))
		return "expected the first words of one plain command, as in 'git status'";
	if (kind == SUBJECT_URL && !url_host_pattern_is_valid(pattern))
		return "expected a host, as in example.com, *.example.com:8080 or 10.0.0.0/8";
	if (kind == SUBJECT_PATH && server_is_remote(server))
		return "a path rule cannot be enforced on a --tool-server that does not support "
		       "\"path_rules\"; use --writable or --hide in the server's own command";
	return NULL;
}

static const char *rule_problem(const struct policy_server *server, const char *rule)
{
	bool is_used = false, is_applied = text_after(rule, "*:");

	JSON_EACH(tool, json_get(server->hello, "tools")) {
		if (!rule_governs(rule, json_get_string_or(tool, "name", "")))
			continue;
		const char *problem =
			pattern_problem(server, subject_kind_of(tool), rule_pattern(rule));

		if (problem)
			return problem;
		is_used = true;
		is_applied |= subject_kind_of(tool) != SUBJECT_NONE;
	}
	return is_used && !is_applied ?
		       "the tool has no argument for a pattern to match; name the tool alone" :
		       NULL;
}

static int check_rules(const struct policy_server *server, const struct strings *rules,
		       const char *kind, struct error *why)
{
	for (size_t i = 0; i < rules->count; i++) {
		const char *rule = rules->items[i];
		const char *problem = rule_pattern(rule) ? rule_problem(server, rule) : NULL;

		if (problem)
			return error_set(why, FAULT_BAD_INVOCATION, "the %s rule '%s': %s", kind,
					 rule, problem);
	}
	return 0;
}

int policy_check_server(const struct policy *policy, const struct policy_server *server,
			struct error *why)
{
	if (policy->mode == PERMISSION_OFF)
		return 0;
	if (check_rules(server, &policy->allow, "allow", why) < 0)
		return -1;
	return check_rules(server, &policy->deny, "deny", why);
}

/* The rule for all the tools of one MCP server, or else for all tools. */
static char *group_of(const char *tool)
{
	const char *server = text_after(tool, "mcp__");
	const char *end = server ? strstr(server, "__") : NULL;

	return end ? xasprintf("%.*s__*", (int)(end - tool), tool) : xstrdup("*");
}

static bool has_allow_rule(const struct policy *policy, const char *tool)
{
	for (size_t i = 0; i < policy->allow.count; i++)
		if (rule_governs(policy->allow.items[i], tool))
			return true;
	return false;
}

void policy_warn(const struct policy *policy, const struct policy_server *server,
		 struct strings *warnings)
{
	AUTO_STRINGS struct strings groups = { 0 }, settled = { 0 };

	if (policy->mode != PERMISSION_SMART || server_confines(server))
		return;
	JSON_EACH(tool, json_get(server->hello, "tools")) {
		const char *name = json_get_string_or(tool, "name", "");
		AUTO_FREE char *group = group_of(name);
		struct strings *list = has_allow_rule(policy, name) ? &settled : &groups;

		if (!strings_contain(list, group))
			strings_add(list, group);
	}
	for (size_t i = 0; i < groups.count; i++) {
		const char *group = groups.items[i];

		if (strings_contain(&settled, group))
			continue;
		if (text_equal(group, "*"))
			strings_addf(warnings,
				     "%s, so every call of its tools will be refused; "
				     "pass --permission full, or --allow for each tool",
				     server->is_foreign ? "a --tool-server declares no sandbox" :
							  "the run has --sandbox none");
		else
			strings_addf(
				warnings,
				"MCP tools run outside the sandbox, so every call of %s will be "
				"refused; pass --allow '%s', or name single tools",
				group, group);
	}
}
