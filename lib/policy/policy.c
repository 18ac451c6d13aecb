#include "policy/policy.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/forbidden.h"
#include "policy/hearing.h"
#include "policy/host.h"
#include "policy/rule.h"
#include "policy/subject.h"

/* A refusal goes to the model, and should not repeat a huge argument to it. */
enum { NEEDED_MAX = 8, NEEDED_LENGTH_MAX = 300 };

void verdict_release(struct verdict *verdict)
{
	buf_release(&verdict->reason);
	strings_release(&verdict->needed);
	json_release(&verdict->rules);
}

void verdict_describe(struct buf *out, const struct verdict *verdict)
{
	buf_puts(out, buf_text(&verdict->reason));
	if (verdict->needed.count > 0)
		buf_puts(out, "; it needs");
	for (size_t i = 0; i < verdict->needed.count; i++)
		rule_append_flag(out, " --allow", verdict->needed.items[i]);
}

bool refuse(struct hearing *hearing, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *reason = xvasprintf(format, arguments);

	va_end(arguments);
	if (hearing->verdict->reason.length == 0)
		buf_puts(&hearing->verdict->reason, reason);
	return false;
}

bool refuse_by_rule(struct hearing *hearing, const char *rule)
{
	rule_append_flag(&hearing->verdict->reason, "it is ruled out by --deny", rule);
	return false;
}

bool refuse_as_forbidden(struct hearing *hearing, const char *deed)
{
	return refuse(hearing,
		      "it would %s, which is on the built-in deny list; "
		      "no allow rule lifts that, only --permission off",
		      deed);
}

void hearing_needs(struct hearing *hearing, const char *pattern)
{
	struct strings *needed = &hearing->verdict->needed;
	/* One rule then serves both tools. */
	const char *tool = text_equal(hearing->tool, "edit_file") ? "write_file" : hearing->tool;
	AUTO_FREE char *rule = pattern && strlen(pattern) <= NEEDED_LENGTH_MAX ?
				       xasprintf("%s:%s", tool, pattern) :
				       xstrdup(tool);

	if (needed->count < NEEDED_MAX && !strings_contain(needed, rule))
		strings_add(needed, rule);
}

/* For a subject that cannot be compared with a pattern: it passes only if none is in force. */
static bool judge_obscure(struct hearing *hearing, const char *problem)
{
	if (!hearing->needs_allow && hearing->deny.count == 0)
		return true;
	if (hearing->deny.count == 0)
		hearing_needs(hearing, NULL);
	return refuse(hearing, "the rules for %s cannot be applied, since %s", hearing->tool,
		      problem);
}

static void add_patterns(cJSON *to, const struct strings *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		json_add_string(to, NULL, rule_pattern(rules->items[i]));
}

/* For what only the tool can see: a redirect, or the address behind a name. */
static void hand_on_rules(struct hearing *hearing)
{
	if (!hearing->needs_allow && hearing->allow.count + hearing->deny.count == 0)
		return;
	cJSON *rules = hearing->verdict->rules = cJSON_CreateObject();

	if (hearing->needs_allow)
		add_patterns(json_add_array(rules, "allow"), &hearing->allow);
	else if (hearing->allow.count > 0)
		add_patterns(json_add_array(rules, "named"), &hearing->allow);
	add_patterns(json_add_array(rules, "deny"), &hearing->deny);
}

static bool judge_url(struct hearing *hearing)
{
	struct url_host host;
	bool is_allowed = !hearing->needs_allow;

	if (!url_host_read(&host, hearing->subject))
		return judge_obscure(hearing, "this is not a plain http or https URL");
	for (size_t i = 0; i < hearing->deny.count; i++)
		if (url_host_matches(&host, rule_pattern(hearing->deny.items[i])))
			return refuse_by_rule(hearing, hearing->deny.items[i]);
	for (size_t i = 0; i < hearing->allow.count; i++)
		is_allowed |= url_host_matches(&host, rule_pattern(hearing->allow.items[i]));
	if (!is_allowed) {
		hearing_needs(hearing, host.name);
		return refuse(hearing, "no allow rule covers the host %s", host.name);
	}
	hand_on_rules(hearing);
	return true;
}

/* Whether nothing forbids the path, in one of the ways to follow its links. */
static bool judge_spelling(struct hearing *hearing, const char *written, enum path_links links)
{
	const struct site *site = &hearing->site;
	AUTO_FREE char *path = path_locate(site, site->workspace, written, links);
	const char *deed = path && hearing->writes ? forbidden_write(site, path) : NULL;

	if (deed)
		return refuse_as_forbidden(hearing, deed);
	for (size_t i = 0; path && i < hearing->deny.count; i++)
		if (path_is_denied_by(site, path, rule_pattern(hearing->deny.items[i])))
			return refuse_by_rule(hearing, hearing->deny.items[i]);
	return true;
}

static bool judge_path(struct hearing *hearing)
{
	const struct site *site = &hearing->site;
	AUTO_FREE char *expanded = path_expand_home(site, hearing->subject);
	AUTO_FREE char *path = path_locate(site, site->workspace, hearing->subject, LINKS_FOLLOWED);
	bool is_allowed = !hearing->needs_allow;

	/* Our tools take ~ for a name like any other, but a plugin may not. */
	if (!judge_spelling(hearing, hearing->subject, LINKS_FOLLOWED) ||
	    !judge_spelling(hearing, expanded, LINKS_FOLLOWED) ||
	    !judge_spelling(hearing, expanded, LINKS_KEPT))
		return false;
	if (!path && hearing->writes)
		return refuse(hearing, "it is not clear where this path leads; write it plainly");
	if (!path)
		return judge_obscure(hearing, "it is not clear where this path leads");
	for (size_t i = 0; i < hearing->allow.count; i++)
		is_allowed |= path_is_allowed_by(site, path, rule_pattern(hearing->allow.items[i]));
	if (!is_allowed) {
		AUTO_FREE char *pattern = path_pattern_for(site, path, hearing->subject);

		hearing_needs(hearing, pattern);
		return refuse(hearing, "no allow rule covers %s on this path", hearing->tool);
	}
	return true;
}

static struct site site_of(const struct policy_server *server)
{
	const char *workspace = json_get_string_or(server->hello, "workspace", "");
	bool is_remote = server_is_remote(server);
	const char *home = is_remote ? "/home/~" : getenv("HOME");

	if (!home || *home != '/') {
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : "/root";
	}
	return (struct site){ *workspace == '/' ? workspace : "/$PWD", home, is_remote };
}

/* Collects the tool's rules that have a pattern. Returns one that has none, if there is one. */
static const char *gather(struct strings *patterned, const struct strings *rules, const char *tool)
{
	const char *whole = NULL;

	for (size_t i = 0; i < rules->count; i++) {
		if (!rule_governs(rules->items[i], tool))
			continue;
		if (rule_pattern(rules->items[i]))
			strings_add(patterned, rules->items[i]);
		else if (!whole)
			whole = rules->items[i];
	}
	return whole;
}

static bool judge_subject(struct hearing *hearing, const cJSON *tool, const cJSON *arguments)
{
	enum subject_kind kind = subject_kind_of(tool);

	if (kind == SUBJECT_NONE && hearing->needs_allow) {
		hearing_needs(hearing, NULL);
		return refuse(hearing, "no allow rule names %s", hearing->tool);
	}
	if (kind == SUBJECT_NONE)
		return true;
	const cJSON *value = json_get(arguments, json_get_string(tool, "subject"));
	bool is_absent = !value || cJSON_IsNull(value);

	/* No deny rule can match a command that is not there, and no allow rule either. */
	if (kind == SUBJECT_COMMAND && is_absent && !hearing->needs_allow)
		return true;
	hearing->subject = kind == SUBJECT_PATH && is_absent ? "." : json_string(value);
	if (!hearing->subject)
		return judge_obscure(hearing, "the argument that they match is not a string");
	/* A C program would act on less than is judged here. */
	if (json_has_nul(hearing->subject))
		return refuse(hearing, "its argument holds a NUL character (U+0000)");
	return kind == SUBJECT_COMMAND ? judge_command(hearing) :
	       kind == SUBJECT_URL     ? judge_url(hearing) :
					 judge_path(hearing);
}

static void hearing_release(struct hearing *hearing)
{
	strings_release(&hearing->allow);
	strings_release(&hearing->deny);
}

bool policy_permits(const struct policy *policy, const struct policy_server *server,
		    const cJSON *tool, const cJSON *arguments, struct verdict *verdict)
{
	AUTO(hearing_release)
	struct hearing hearing = { .tool = json_get_string_or(tool, "name", ""),
				   .site = site_of(server),
				   .writes = subject_is_written(tool),
				   .verdict = verdict };

	if (policy->mode == PERMISSION_OFF)
		return true;
	const char *denial = gather(&hearing.deny, &policy->deny, hearing.tool);
	const char *grant = gather(&hearing.allow, &policy->allow, hearing.tool);
	bool is_smart = policy->mode == PERMISSION_SMART;
	/* No sandbox confines a tool to some hosts, so the rules that name them have to. */
	bool names_hosts = subject_kind_of(tool) == SUBJECT_URL && hearing.allow.count > 0;

	if (denial)
		return refuse_by_rule(&hearing, denial);
	hearing.needs_allow = !grant && policy->mode != PERMISSION_FULL &&
			      !(is_smart && server_confines(server) && !names_hosts);
	if (judge_subject(&hearing, tool, arguments))
		return true;
	if (is_smart && !server_confines(server) && verdict->needed.count > 0)
		buf_puts(&verdict->reason,
			 " (no sandbox confines this tool, and --permission is not full)");
	return false;
}
