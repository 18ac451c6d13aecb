#include "policy/policy.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/arguments.h"
#include "policy/check.h"
#include "policy/forbidden.h"
#include "policy/host.h"

/* A refusal goes to the model, and should not repeat a huge argument to it. */
enum { NEEDED_MAX = 8, NEEDED_LENGTH_MAX = 300 };

void policy_verdict_release(struct policy_verdict *verdict)
{
	buf_release(&verdict->reason);
	strings_release(&verdict->needed);
	json_release(&verdict->rules);
}

void policy_verdict_describe(struct buf *out, const struct policy_verdict *verdict)
{
	buf_puts(out, buf_text(&verdict->reason));
	if (verdict->needed.count > 0)
		buf_puts(out, "; it needs");
	for (size_t i = 0; i < verdict->needed.count; i++)
		rule_append_flag(out, " --allow", verdict->needed.items[i]);
}

enum subject_kind tool_subject_kind(const cJSON *tool)
{
	const char *kind = json_get_string_or(tool, "subject_kind", "path");

	if (!json_get_string(tool, "subject"))
		return SUBJECT_NONE;
	return text_equal(kind, "path")	   ? SUBJECT_PATH :
	       text_equal(kind, "command") ? SUBJECT_COMMAND :
	       text_equal(kind, "url")	   ? SUBJECT_URL :
					     SUBJECT_NONE;
}

static bool tool_writes_subject(const cJSON *tool)
{
	JSON_EACH(need, json_get(tool, "needs"))
		if (text_equal(json_string(need), "write"))
			return true;
	return word_is_listed(json_get_string_or(tool, "name", ""), "write_file edit_file");
}

bool server_confines(const struct policy_server *server)
{
	return word_is_listed(json_get_string_or(json_get(server->hello, "sandbox"), "mode", ""),
			      "readonly workspace");
}

bool server_is_remote(const struct policy_server *server)
{
	JSON_EACH(feature, json_get(server->hello, "supports"))
		if (text_equal(json_string(feature), "path_rules"))
			return *json_get_string_or(server->hello, "workspace", "") != '/';
	return server->is_foreign;
}

bool check_refuse(struct policy_check *check, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *reason = xvasprintf(format, arguments);

	va_end(arguments);
	if (check->verdict->reason.length == 0)
		buf_puts(&check->verdict->reason, reason);
	return false;
}

bool check_refuse_by_rule(struct policy_check *check, const char *rule)
{
	rule_append_flag(&check->verdict->reason, "it is ruled out by --deny", rule);
	return false;
}

bool check_refuse_as_forbidden(struct policy_check *check, const char *action)
{
	return check_refuse(check,
			    "it would %s, which is on the built-in deny list; "
			    "no allow rule lifts that, only --permission off",
			    action);
}

void check_suggest_rule(struct policy_check *check, const char *pattern)
{
	struct strings *needed = &check->verdict->needed;
	/* A rule for write_file allows both tools. */
	const char *tool = text_equal(check->tool, "edit_file") ? "write_file" : check->tool;
	AUTO_FREE char *rule = pattern && strlen(pattern) <= NEEDED_LENGTH_MAX ?
				       xasprintf("%s:%s", tool, pattern) :
				       xstrdup(tool);

	if (needed->count < NEEDED_MAX && !strings_contain(needed, rule))
		strings_add(needed, rule);
}

/* A subject that cannot be compared with patterns passes only if no pattern is in force. */
static bool check_unmatchable(struct policy_check *check, const char *problem)
{
	if (!check->needs_allow && check->deny.count == 0)
		return true;
	if (check->deny.count == 0)
		check_suggest_rule(check, NULL);
	return check_refuse(check, "the rules for %s cannot be applied, since %s", check->tool,
			    problem);
}

static void add_patterns(cJSON *to, const struct strings *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		json_add_string(to, NULL, rule_pattern(rules->items[i]));
}

/* Only the tool sees a redirect, or the address behind a name, so it gets the rules too. */
static void forward_host_rules(struct policy_check *check)
{
	if (!check->needs_allow && check->allow.count + check->deny.count == 0)
		return;
	cJSON *rules = check->verdict->rules = cJSON_CreateObject();

	if (check->needs_allow)
		add_patterns(json_add_array(rules, "allow"), &check->allow);
	else if (check->allow.count > 0)
		add_patterns(json_add_array(rules, "named"), &check->allow);
	add_patterns(json_add_array(rules, "deny"), &check->deny);
}

static bool check_url(struct policy_check *check)
{
	struct url_host host;
	bool is_allowed = !check->needs_allow;

	if (!url_host_read(&host, check->subject))
		return check_unmatchable(check, "this is not a plain http or https URL");
	for (size_t i = 0; i < check->deny.count; i++)
		if (url_host_matches(&host, rule_pattern(check->deny.items[i])))
			return check_refuse_by_rule(check, check->deny.items[i]);
	for (size_t i = 0; i < check->allow.count; i++)
		is_allowed |= url_host_matches(&host, rule_pattern(check->allow.items[i]));
	if (!is_allowed) {
		check_suggest_rule(check, host.name);
		return check_refuse(check, "no allow rule covers the host %s", host.name);
	}
	forward_host_rules(check);
	return true;
}

/* Only the tool sees the files that it finds in a directory, so it gets the deny patterns too.
 * Its sandbox has another $HOME, and under --scratch another path to the workspace. */
static void forward_path_rules(struct policy_check *check)
{
	const struct path_context *context = &check->context;

	if (check->writes || check->deny.count == 0)
		return;
	check->verdict->rules = cJSON_CreateObject();
	cJSON *patterns = json_add_array(check->verdict->rules, "deny");

	json_add_string(check->verdict->rules, "home", context->home);
	for (size_t i = 0; i < check->deny.count; i++) {
		const char *pattern = rule_pattern(check->deny.items[i]);
		AUTO_FREE char *path = path_expand_home(context, pattern);
		AUTO_FREE char *relative = NULL;

		if (*path == '/' && path_is_within(path, context->workspace))
			relative = xasprintf("./%s", path + strlen(context->workspace));
		json_add_string(patterns, NULL, relative ?: pattern);
	}
}

/* Checks one reading of the path against the built-in deny list and the deny rules. */
static bool check_path_variant(struct policy_check *check, const char *written,
			       enum path_links links)
{
	const struct path_context *context = &check->context;
	AUTO_FREE char *path = path_locate(context, context->workspace, written, links);
	const char *action = path && check->writes ? forbidden_write(context, path) : NULL;

	if (action)
		return check_refuse_as_forbidden(check, action);
	for (size_t i = 0; path && i < check->deny.count; i++)
		if (path_is_denied_by(context, path, rule_pattern(check->deny.items[i])))
			return check_refuse_by_rule(check, check->deny.items[i]);
	return true;
}

static bool check_path(struct policy_check *check)
{
	const struct path_context *context = &check->context;
	AUTO_FREE char *expanded = path_expand_home(context, check->subject);
	AUTO_FREE char *path =
		path_locate(context, context->workspace, check->subject, LINKS_FOLLOWED);
	bool is_allowed = !check->needs_allow;

	/* Our tools do not expand ~, but a plugin might, so both readings must pass. */
	if (!check_path_variant(check, check->subject, LINKS_FOLLOWED) ||
	    !check_path_variant(check, expanded, LINKS_FOLLOWED) ||
	    !check_path_variant(check, expanded, LINKS_KEPT))
		return false;
	if (!path && check->writes)
		return check_refuse(check,
				    "it is not clear where this path leads; write it plainly");
	if (!path)
		return check_unmatchable(check, "it is not clear where this path leads");
	for (size_t i = 0; i < check->allow.count; i++)
		is_allowed |=
			path_is_allowed_by(context, path, rule_pattern(check->allow.items[i]));
	if (!is_allowed) {
		AUTO_FREE char *pattern = path_pattern_for(context, path, check->subject);

		check_suggest_rule(check, pattern);
		return check_refuse(check, "no allow rule covers %s on this path", check->tool);
	}
	forward_path_rules(check);
	return true;
}

struct path_context server_path_context(const struct policy_server *server)
{
	const char *workspace = json_get_string_or(server->hello, "workspace", "");
	bool is_remote = server_is_remote(server);
	const char *home = is_remote ? "/home/~" : getenv("HOME");

	if (!home || *home != '/') {
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : "/root";
	}
	return (struct path_context){ *workspace == '/' ? workspace : "/$PWD", home, is_remote };
}

/* Collects the tool's rules that have a pattern. Returns one that has none, if there is one. */
static const char *collect_rules(struct strings *patterned, const struct strings *rules,
				 enum rule_effect effect, const char *tool)
{
	const char *whole = NULL;

	for (size_t i = 0; i < rules->count; i++) {
		if (!rule_governs(rules->items[i], effect, tool))
			continue;
		if (rule_pattern(rules->items[i]))
			strings_add(patterned, rules->items[i]);
		else if (!whole)
			whole = rules->items[i];
	}
	return whole;
}

static bool check_subject(struct policy_check *check, const cJSON *tool, const cJSON *arguments)
{
	enum subject_kind kind = tool_subject_kind(tool);

	if (kind == SUBJECT_NONE && check->needs_allow) {
		check_suggest_rule(check, NULL);
		return check_refuse(check, "no allow rule names %s", check->tool);
	}
	if (kind == SUBJECT_NONE)
		return true;
	const cJSON *value = json_get(arguments, json_get_string(tool, "subject"));
	bool is_absent = !value || cJSON_IsNull(value);

	/* No deny rule can match a command that is not there, and no allow rule either. */
	if (kind == SUBJECT_COMMAND && is_absent && !check->needs_allow)
		return true;
	check->subject = kind == SUBJECT_PATH && is_absent ? "." : json_string(value);
	if (!check->subject)
		return check_unmatchable(check, "the argument that they match is not a string");
	/* The tool would stop at the NUL, and so act on another text than the one checked here. */
	if (json_has_nul(check->subject))
		return check_refuse(check, "its argument holds a NUL character (U+0000)");
	check->workdir = json_get_string(arguments, "workdir");
	return kind == SUBJECT_COMMAND ? check_command(check) :
	       kind == SUBJECT_URL     ? check_url(check) :
					 check_path(check);
}

static void check_release(struct policy_check *check)
{
	strings_release(&check->allow);
	strings_release(&check->deny);
}

bool policy_permits(const struct policy *policy, const struct policy_server *server,
		    const cJSON *tool, const cJSON *arguments, struct policy_verdict *verdict)
{
	AUTO(check_release)
	struct policy_check check = { .tool = json_get_string_or(tool, "name", ""),
				      .context = server_path_context(server),
				      .writes = tool_writes_subject(tool),
				      .verdict = verdict };

	if (policy->mode == PERMISSION_OFF)
		return true;
	const char *denial = collect_rules(&check.deny, &policy->deny, RULE_DENY, check.tool);
	const char *grant = collect_rules(&check.allow, &policy->allow, RULE_ALLOW, check.tool);
	bool is_smart = policy->mode == PERMISSION_SMART;
	/* The sandbox cannot limit a tool to some hosts, so host rules apply even when it confines.
	 */
	bool names_hosts = tool_subject_kind(tool) == SUBJECT_URL && check.allow.count > 0;

	if (denial)
		return check_refuse_by_rule(&check, denial);
	check.needs_allow = !grant && policy->mode != PERMISSION_FULL &&
			    !(is_smart && server_confines(server) && !names_hosts);
	if (check_subject(&check, tool, arguments))
		return true;
	if (is_smart && !server_confines(server) && verdict->needed.count > 0)
		buf_puts(&verdict->reason,
			 " (no sandbox confines this tool, and --permission is not full)");
	return false;
}
