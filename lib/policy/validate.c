/* Before the first request: whether the rules make sense for the tools that there are. */
#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/check.h"
#include "policy/host.h"

/* The most letters that a misspelt name differs by. */
enum { TYPO_MAX = 2 };

/* Whether this is the agent-tools that we started. A run then has no other tools but MCP's. */
static bool is_default_server(const struct policy_server *server)
{
	JSON_EACH(tool, json_get(server->hello, "tools"))
		if (json_member_is(tool, "name", "read_file"))
			return !server->is_foreign;
	return false;
}

static bool governs_any(const char *rule, enum rule_effect effect, const cJSON *tools)
{
	JSON_EACH(tool, tools)
		if (rule_governs(rule, effect, json_get_string_or(tool, "name", "")))
			return true;
	return false;
}

static bool governs_standard_tool(const char *rule, enum rule_effect effect)
{
	for (const struct standard_tool *tool = standard_tools; tool->name; tool++)
		if (rule_governs(rule, effect, tool->name))
			return true;
	return false;
}

static bool governs_installed_plugin(const char *rule)
{
	struct error ignored;
	AUTO_FREE char *pattern = path_installed("lib/agentpipe/plugins/*/plugin.json", &ignored);
	AUTO(globfree) glob_t manifests = { 0 };

	if (!pattern || glob(pattern, 0, NULL, &manifests) != 0)
		return false;
	for (size_t i = 0; i < manifests.gl_pathc; i++) {
		AUTO_JSON cJSON *manifest = json_load(manifests.gl_pathv[i], &ignored);

		if (governs_any(rule, RULE_DENY, json_get(manifest, "tools")))
			return true;
	}
	return false;
}

/* Whether at most `edits` letters must be added, dropped or changed to make one the other. */
static bool is_within_edits(const char *a, const char *b, int edits)
{
	for (; *a && *a == *b; a++)
		b++;
	if (*a == *b || edits == 0)
		return *a == *b;
	return (*a && is_within_edits(a + 1, b, edits - 1)) ||
	       (*b && is_within_edits(a, b + 1, edits - 1)) ||
	       (*a && *b && is_within_edits(a + 1, b + 1, edits - 1));
}

/* mcp__gitlab__fork is no typo for mcp__github__fork, so only one server's tools are compared. */
static bool is_typo(const char *name, const char *tool)
{
	const char *server = text_after(tool, "mcp__");
	const char *end = server ? strstr(server, "__") : NULL;

	return (!end || strncmp(name, tool, (size_t)(end + 2 - tool)) == 0) &&
	       is_within_edits(name, tool, TYPO_MAX);
}

/* The tool that a rule which governs none was probably meant for, or NULL. Beside any server but
 * the default one, the rule may be for another server's tool, so only deny rules are doubted. */
static const char *find_intended_tool(const struct policy_server *server, const char *rule,
				      enum rule_effect effect)
{
	AUTO_FREE char *name = rule_tool(rule);
	const char *standard = rule_resembled_tool(rule);
	bool finds_typos = effect == RULE_DENY && !strpbrk(name, "*?");

	if (standard && is_default_server(server))
		return standard;
	if (effect == RULE_ALLOW && server->is_foreign)
		return NULL;
	JSON_EACH(entry, json_get(server->hello, "tools")) {
		const char *tool = json_get_string_or(entry, "name", "");

		if (text_equal(standard, tool) || rule_resembles(rule, tool) ||
		    (finds_typos && is_typo(name, tool)))
			return tool;
	}
	return NULL;
}

static int check_name(const struct policy_server *server, const char *rule, enum rule_effect effect,
		      struct error *why)
{
	AUTO_FREE char *name = rule_tool(rule);

	if (governs_standard_tool(rule, effect) ||
	    governs_any(rule, effect, json_get(server->hello, "tools")))
		return 0;
	const char *intended = find_intended_tool(server, rule, effect);
	/* An allow rule that matches nothing is safe, and MCP tools are another server's. */
	bool must_be_known = effect == RULE_DENY && is_default_server(server) &&
			     !text_after(name, "mcp__") && !strpbrk(name, "*?");

	if (effect == RULE_DENY && text_equal(name, "give_up"))
		return error_set(why, FAULT_BAD_INVOCATION, "a model may always give up");
	if ((!intended && !must_be_known) || governs_installed_plugin(rule))
		return 0;
	if (intended)
		return error_set(why, FAULT_BAD_INVOCATION, "no tool is named %s; did you mean %s?",
				 name, intended);
	return error_set(why, FAULT_BAD_INVOCATION,
			 "no tool is named %s; agent-tools --list shows the names, "
			 "and for a plugin that is not always loaded, write '%s*'",
			 name, name);
}

/* Word processors and web pages put these in place of ', " and --. */
static bool has_typographic_sign(const char *text)
{
	static const char *const signs[] = { "\u2018", "\u2019", "\u201C", "\u201D", "\u2010",
					     "\u2011", "\u2013", "\u2014", "\u2212", "\u2026" };

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (strstr(text, signs[i]))
			return true;
	return false;
}

static int check_pattern(const struct policy_server *server, enum subject_kind kind,
			 const char *pattern, enum rule_effect effect, struct error *why)
{
	struct path_context context = server_path_context(server);
	/* The allow rule that a refusal suggests may spell any file's name. */
	bool is_typed = effect == RULE_DENY || (kind != SUBJECT_PATH && !strchr(pattern, '\''));
	const char *problem = NULL;

	if (is_typed && rule_check_visible(pattern, why) < 0)
		return -1;
	if (is_typed && has_typographic_sign(pattern))
		problem = "it holds a typographic quote or dash; type a plain one, or * for it";
	else if (kind == SUBJECT_COMMAND)
		problem = command_pattern_problem(pattern, effect);
	else if (kind == SUBJECT_URL && !url_host_pattern_is_valid(pattern))
		problem = "expected a host, as in example.com, *.example.com:8080 or 10.0.0.0/8";
	else if (kind == SUBJECT_PATH && context.is_remote)
		problem = "a path rule cannot be enforced on a --tool-server that does not support "
			  "\"path_rules\"; use --writable or --hide in the server's own command";
	else if (kind == SUBJECT_PATH && effect == RULE_DENY)
		problem = path_pattern_problem(&context, pattern);
	return problem ? error_set(why, FAULT_BAD_INVOCATION, "%s", problem) : 0;
}

/* The subject kinds of the tools that the rule governs, one bit for each. A rule without a
 * wildcard is checked even if its standard tool is not loaded. */
static unsigned governed_kinds(const struct policy_server *server, const char *rule,
			       enum rule_effect effect)
{
	AUTO_FREE char *name = rule_tool(rule);
	unsigned kinds = 0;

	JSON_EACH(tool, json_get(server->hello, "tools"))
		if (rule_governs(rule, effect, json_get_string_or(tool, "name", "")))
			kinds |= 1U << tool_subject_kind(tool);
	if (kinds || !is_default_server(server))
		return kinds;
	for (const struct standard_tool *tool = standard_tools; tool->name; tool++)
		if (text_equal(name, tool->name))
			return 1U << tool->subject;
	return 0;
}

static int check_rule(const struct policy_server *server, const char *rule, enum rule_effect effect,
		      struct error *why)
{
	const char *pattern = rule_pattern(rule);
	unsigned kinds = pattern ? governed_kinds(server, rule, effect) : 0;

	if (kinds == 1U << SUBJECT_NONE && !text_after(rule, "*:"))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"the tool has no argument for a pattern to match; name the tool alone");
	for (enum subject_kind kind = SUBJECT_PATH; kind <= SUBJECT_URL; kind++)
		if ((kinds & 1U << kind) && check_pattern(server, kind, pattern, effect, why) < 0)
			return -1;
	return check_name(server, rule, effect, why);
}

int policy_check_server(const struct policy *policy, const struct policy_server *server,
			struct error *why)
{
	if (policy->mode == PERMISSION_OFF)
		return 0;
	for (size_t i = 0; i < policy->allow.count; i++)
		if (check_rule(server, policy->allow.items[i], RULE_ALLOW, why) < 0)
			return error_prefix(why, "the allow rule '%s'", policy->allow.items[i]);
	for (size_t i = 0; i < policy->deny.count; i++)
		if (check_rule(server, policy->deny.items[i], RULE_DENY, why) < 0)
			return error_prefix(why, "the deny rule '%s'", policy->deny.items[i]);
	return 0;
}

/* A checkout may not grant rights, so its policy file counts only when the user names it. */
static void warn_of_unused_file(const struct policy *policy, const struct policy_server *server,
				struct strings *warnings)
{
	const char *warning = "the workspace's codecoder.json is not being applied; "
			      "to apply it, pass --policy codecoder.json";
	AUTO_FREE char *path = path_join(server_path_context(server).workspace, "codecoder.json");
	bool is_named = policy->file && (file_is_same(policy->file, path) ||
					 text_equal(basename(policy->file), "codecoder.json"));

	if (!is_named && !strings_contain(warnings, warning) && access(path, F_OK) == 0)
		strings_add(warnings, warning);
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
		if (rule_governs(policy->allow.items[i], RULE_ALLOW, tool))
			return true;
	return false;
}

void policy_warn(const struct policy *policy, const struct policy_server *server,
		 struct strings *warnings)
{
	AUTO_STRINGS struct strings groups = { 0 }, allowed = { 0 };

	if (!server_is_remote(server) && json_get(server->hello, "workspace"))
		warn_of_unused_file(policy, server, warnings);
	if (policy->mode != PERMISSION_SMART || server_confines(server))
		return;
	JSON_EACH(tool, json_get(server->hello, "tools")) {
		const char *name = json_get_string_or(tool, "name", "");
		AUTO_FREE char *group = group_of(name);
		struct strings *list = has_allow_rule(policy, name) ? &allowed : &groups;

		if (!strings_contain(list, group))
			strings_add(list, group);
	}
	for (size_t i = 0; i < groups.count; i++) {
		const char *group = groups.items[i];

		if (strings_contain(&allowed, group))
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
