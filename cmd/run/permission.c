#include "run/permission.h"

#include <inttypes.h>

#include "base/text.h"
#include "policy/policy.h"
#include "run/calls.h"
#include "run/question.h"
#include "run/retained.h"

int permission_check_rules(const struct run *run, struct error *why)
{
	const struct policy *policy = &run->settings->policy;
	AUTO_STRINGS struct strings warnings = { 0 };

	if (policy->mode == PERMISSION_ASK && !run->settings->duplex)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--permission ask needs --duplex, for someone to answer; "
				 "unattended, use --permission listed with --allow");
	if (run->settings->no_tools)
		return 0;
	for (size_t i = 0; i < run->toolset.server_count; i++) {
		struct policy_server server = { run->toolset.servers[i].hello,
						run->toolset.servers[i].is_foreign };

		if (policy_check_server(policy, &server, why) < 0)
			return -1;
		policy_warn(policy, &server, &warnings);
	}
	if (policy->mode == PERMISSION_OFF && policy->deny.count > 0)
		log_warn("--permission off ignores the deny rules; to keep them, use full");
	for (size_t i = 0; i < warnings.count; i++)
		log_warn("%s", warnings.items[i]);
	return 0;
}

void permission_describe(const struct run *run, struct buf *text)
{
	const struct policy *policy = &run->settings->policy;

	if (policy->mode != PERMISSION_LISTED || run->settings->no_tools)
		return;
	buf_puts(text, text->length > 0 ? "\n\n" : "");
	buf_puts(text, "Only these calls are permitted (TOOL, or TOOL:its command or path):");
	for (size_t i = 0; i < policy->allow.count; i++)
		buf_printf(text, "\n%s", policy->allow.items[i]);
	JSON_EACH(tool, run->toolset.builtins)
		buf_printf(text, "\n%s", json_get_string(tool, "name"));
}

static bool only_reads(const cJSON *tool)
{
	const cJSON *needs = json_get(tool, "needs");

	JSON_EACH(need, needs)
		if (!text_equal(json_string(need), "read") &&
		    !text_equal(json_string(need), "exec"))
			return false;
	return cJSON_IsArray(needs) && !json_member_is(tool, "subject_kind", "command");
}

/* One call, on its way through the policy. */
struct permission_check {
	const cJSON *call, *tool;
	struct policy_server server;
	bool needs_no_rule;	       /* only deny rules bind it */
	struct policy_verdict verdict; /* the one that it runs under */
	cJSON *refusal;		       /* a denied result, if it may not run */
};

static void refuse(struct permission_check *check, const char *reason, const char *advice)
{
	AUTO_FREE char *text = xasprintf("Not permitted: %s%s", reason, advice);

	check->refusal = calls_new_result(check->call, "denied", text);
	json_add_string(check->refusal, REFUSAL_REASON, reason);
}

/* With `allows_all`, as if an allow rule named every call. */
static bool permits(const struct run *run, struct permission_check *check, bool allows_all)
{
	struct policy policy = run->policy;

	if (allows_all && policy.mode != PERMISSION_OFF)
		policy.mode = PERMISSION_FULL;
	policy_verdict_release(&check->verdict);
	check->verdict = (struct policy_verdict){ 0 };
	return policy_permits(&policy, &check->server, check->tool,
			      json_get(check->call, "arguments"), &check->verdict);
}

static int ask_for_approval(struct run *run, struct permission_check *check,
			    const struct strings *needed, struct error *why)
{
	AUTO_JSON cJSON *request = event_new("permission_request");

	json_add_copy(request, "id", json_get(check->call, "id"));
	json_add_copy(request, "name", json_get(check->call, "name"));
	json_add_copy(request, "arguments", json_get(check->call, "arguments"));
	cJSON *rules = json_add_array(request, "rules");

	for (size_t i = 0; i < needed->count; i++)
		json_add_string(rules, NULL, needed->items[i]);
	AUTO_JSON cJSON *reply = question_ask_permission(run, request, why);

	if (json_get_bool(reply, "unanswered")) {
		refuse(check, "nobody was there to approve it", "");
	} else if (json_member_is(reply, "decision", "no")) {
		check->refusal =
			calls_new_result(check->call, "denied",
					 "The user said no to this call. Do not get the "
					 "same done another way; go on without it, or ask them.");
		/* --max-denials is for runs that nobody watches, so this refusal does not count. */
		run->turn.denials_in_a_row = -1;
	}
	return reply ? 0 : -1;
}

/* Every call of the model's but give_up comes through here. Sets check->refusal unless the call may
 * run. */
static int authorise(struct run *run, struct permission_check *check, struct error *why)
{
	AUTO_STRINGS struct strings needed = { 0 };
	AUTO_BUF struct buf reason = { 0 };

	bool is_permitted = permits(run, check, check->needs_no_rule);

	strings_add_all(&needed, &check->verdict.needed);
	/* A person is asked only about a call that some allow rule could permit, and no hook
	 * refuses. */
	if (!is_permitted && !(run->policy.mode == PERMISSION_ASK && permits(run, check, true)))
		policy_verdict_describe(&reason, &check->verdict);
	else if (before_call_run(&run->before_call, check->call, &reason, why) < 0)
		return -1;
	else if (reason.length == 0)
		return is_permitted ? 0 : ask_for_approval(run, check, &needed, why);
	refuse(check, buf_text(&reason), "\nTake a way that is permitted, or call give_up.");
	models_mask_json(&run->models, check->refusal);
	return 0;
}

/* Whether the rules alone would let a call with this one argument run. */
static bool would_permit(const struct run *run, const char *name, const char *argument,
			 const char *value, bool allows_all)
{
	struct tool_server *server;
	const cJSON *tool = toolset_find(&run->toolset, name, &server);

	if (!tool)
		return false;
	AUTO_JSON cJSON *call = cJSON_CreateObject();
	struct permission_check check = { call, tool, { server->hello, server->is_foreign } };

	json_add_string(json_add_object(call, "arguments"), argument, value);
	bool is_permitted = permits(run, &check, allows_all || run->policy.mode == PERMISSION_ASK);

	policy_verdict_release(&check.verdict);
	return is_permitted;
}

bool permission_allows_reading(const struct run *run, const char *path, bool needs_no_rule)
{
	const struct policy *policy = &run->policy;

	/* This is on the start-up path, so the default costs nothing. */
	if (policy->deny.count == 0 && (needs_no_rule || policy->mode != PERMISSION_LISTED))
		return true;
	return would_permit(run, "read_file", "path", path, needs_no_rule);
}

bool permission_allows_commands(const struct run *run)
{
	bool has_rule = false;

	for (size_t i = 0; i < run->policy.allow.count; i++)
		has_rule = has_rule || text_after(run->policy.allow.items[i], "run_command:");
	return would_permit(run, "run_command", "command", "make", has_rule);
}

int permission_check_builtin(struct run *run, const cJSON *call, bool needs_approval,
			     cJSON **refusal, struct error *why)
{
	struct permission_check check = {
		.call = call,
		.tool = toolset_find_builtin(&run->toolset, json_get_string(call, "name")),
		.needs_no_rule = !needs_approval || run->policy.mode != PERMISSION_ASK,
	};
	int status = authorise(run, &check, why);

	policy_verdict_release(&check.verdict);
	*refusal = check.refusal;
	return status;
}

/* The versions of files that the conversation's results report, or NULL if there are none. */
static cJSON *collect_seen(const struct conversation *conversation)
{
	AUTO_JSON cJSON *seen = cJSON_CreateObject();

	for (size_t i = 0; i < conversation->count; i++) {
		const struct message *message = &conversation->messages[i];

		for (size_t j = 0; j < message->call_count; j++)
			JSON_EACH(entry, json_get(message->calls[j].result, "seen"))
				if (entry->string)
					json_set(seen, entry->string, cJSON_Duplicate(entry, true));
	}
	return seen->child ? TAKE(seen) : NULL;
}

cJSON *permission_call(struct run *run, const cJSON *call, struct error *why)
{
	struct tool_server *server;
	const cJSON *tool = toolset_find(&run->toolset, json_get_string(call, "name"), &server);
	struct permission_check check = {
		.call = call,
		.tool = tool,
		.server = { server->hello, server->is_foreign },
		.needs_no_rule = run->policy.mode == PERMISSION_ASK && only_reads(tool),
	};
	int status = authorise(run, &check, why);
	AUTO_JSON cJSON *ruled = cJSON_CreateObject();

	/* The tool server enforces the rules that depend on what a call finds, such as redirects.
	 */
	JSON_EACH(field, call)
		json_add_borrowed(ruled, field->string, field);
	json_add(ruled, "rules", TAKE(check.verdict.rules));
	policy_verdict_release(&check.verdict);
	if (status < 0 || check.refusal)
		return check.refusal;
	if (!server->knows_seen)
		json_add(ruled, "seen", collect_seen(&run->conversation));
	server->knows_seen = true;
	if (json_get(server->hello, "instructions") && server == run->toolset.servers &&
	    !run->settings->no_instructions)
		json_add(ruled, "instructed", retained_list_paths(&run->conversation));
	return calls_send(run, ruled, why);
}
