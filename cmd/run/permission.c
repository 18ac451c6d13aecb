/* The policy's place in a run: before the first request, and before each call of the model's. */
#include <inttypes.h>

#include "base/text.h"
#include "policy/policy.h"
#include "run/state.h"

#define REFUSAL "Not permitted: "

void adopt_policy(struct run *run)
{
	const struct strings *allow = &run->settings->policy.allow;

	run->policy = run->settings->policy;
	run->policy.allow = (struct strings){ 0 };
	for (size_t i = 0; i < allow->count; i++)
		strings_add(&run->policy.allow, allow->items[i]);
}

int review_permissions(const struct run *run, struct error *why)
{
	const struct policy *policy = &run->settings->policy;
	AUTO_STRINGS struct strings warnings = { 0 };

	if (policy->mode == PERMISSION_ASK && !run->desk)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--permission ask needs --duplex, for someone to answer; "
				 "unattended, use --permission listed with --allow");
	if (run->settings->no_tools)
		return 0;
	for (size_t i = 0; i < run->server_count; i++) {
		struct policy_server server = { run->servers[i].hello, run->servers[i].is_foreign };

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

void describe_permissions(const struct run *run, struct buf *text)
{
	const struct policy *policy = &run->settings->policy;

	if (policy->mode != PERMISSION_LISTED || run->settings->no_tools)
		return;
	buf_puts(text, text->length > 0 ? "\n\n" : "");
	buf_puts(text, "Only these calls are permitted (TOOL, or TOOL:its command or path):");
	for (size_t i = 0; i < policy->allow.count; i++)
		buf_printf(text, "\n%s", policy->allow.items[i]);
	JSON_EACH(tool, run->own_tools)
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

static cJSON *refuse_call(const cJSON *call, const struct verdict *verdict)
{
	AUTO_BUF struct buf text = { 0 };

	buf_puts(&text, REFUSAL);
	verdict_describe(&text, verdict);
	buf_puts(&text, "\nTake a way that is permitted, or call give_up.");
	return our_result(call, "denied", text.data);
}

static int ask_for_approval(struct run *run, const cJSON *call, const struct verdict *verdict,
			    cJSON **refusal, struct error *why)
{
	AUTO_JSON cJSON *request = event_new("permission_request");

	json_add_copy(request, "id", json_get(call, "id"));
	json_add_copy(request, "name", json_get(call, "name"));
	json_add_copy(request, "arguments", json_get(call, "arguments"));
	cJSON *rules = json_add_array(request, "rules");

	for (size_t i = 0; i < verdict->needed.count; i++)
		json_add_string(rules, NULL, verdict->needed.items[i]);
	AUTO_JSON cJSON *reply = seek_permission(run, request, why);

	if (json_get_bool(reply, "unanswered")) {
		*refusal = our_result(call, "denied", REFUSAL "nobody was there to approve it");
	} else if (json_member_is(reply, "decision", "no")) {
		*refusal = our_result(call, "denied",
				      "The user said no to this call. Do not get the "
				      "same done another way; go on without it, or ask them.");
		/* The breaker is for when nobody is watching. */
		run->denials_in_a_row = -1;
	}
	return reply ? 0 : -1;
}

/* What no rule could allow is refused without asking. `verdict` is the one that the call runs
 * under. */
static int authorise(struct run *run, const struct policy_server *server, const cJSON *tool,
		     const cJSON *call, bool is_harmless, struct verdict *verdict, cJSON **refusal,
		     struct error *why)
{
	const cJSON *arguments = json_get(call, "arguments");
	bool asks = run->policy.mode == PERMISSION_ASK && !is_harmless;
	AUTO_VERDICT struct verdict unasked = { 0 };
	struct policy widest = run->policy;

	if (asks && policy_permits(&run->policy, server, tool, arguments, &unasked)) {
		verdict->rules = TAKE(unasked.rules);
		return 0;
	}
	if (asks || is_harmless)
		widest.mode = MAX(widest.mode, PERMISSION_FULL);
	if (!policy_permits(&widest, server, tool, arguments, verdict))
		*refusal = refuse_call(call, verdict);
	return asks && !*refusal ? ask_for_approval(run, call, &unasked, refusal, why) : 0;
}

int permit_own_tool(struct run *run, const cJSON *call, bool needs_approval, cJSON **refusal,
		    struct error *why)
{
	AUTO_VERDICT struct verdict verdict = { 0 };

	return authorise(run, &(struct policy_server){ 0 },
			 offers_tool(run, json_get_string(call, "name")), call,
			 !needs_approval || run->policy.mode != PERMISSION_ASK, &verdict, refusal,
			 why);
}

cJSON *call_if_permitted(struct run *run, const cJSON *call, struct error *why)
{
	AUTO_VERDICT struct verdict verdict = { 0 };
	cJSON *refusal = NULL;
	struct tool_server *server;
	const cJSON *tool = find_tool(run, json_get_string(call, "name"), &server);
	struct policy_server described = { server->hello, server->is_foreign };
	bool is_harmless = run->policy.mode == PERMISSION_ASK && only_reads(tool);

	if (authorise(run, &described, tool, call, is_harmless, &verdict, &refusal, why) < 0 ||
	    refusal)
		return refusal;
	if (!verdict.rules)
		return call_tool(run, call, why);
	AUTO_JSON cJSON *ruled = cJSON_CreateObject();

	JSON_EACH(member, call)
		json_add_borrowed(ruled, member->string, member);
	json_add(ruled, "rules", TAKE(verdict.rules));
	return call_tool(run, ruled, why);
}

int record_result(struct run *run, cJSON *result, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	bool is_denied = json_member_is(result, "status", "denied");

	run->denials += is_denied;
	run->denials_in_a_row = is_denied ? run->denials_in_a_row + 1 : 0;
	if (is_denied)
		content_append_text(&text, json_get(result, "content"));
	if (record_event(run, result, why) < 0 || watch_run_files(run, why) < 0)
		return -1;
	if (run->denials_in_a_row < run->settings->policy.max_denials)
		return 0;
	const char *reason = text_after(buf_text(&text), REFUSAL) ?: buf_text(&text);

	return error_set(why, FAULT_PERMISSION_DENIED,
			 "%" PRId64
			 " call%s in a row refused (--max-denials), the last because %.*s",
			 run->denials_in_a_row, run->denials_in_a_row == 1 ? "" : "s",
			 (int)strcspn(reason, "\n"), reason);
}
