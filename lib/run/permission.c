/* The policy's place in a run: before the first request, and before each call of the model's. */
#include <inttypes.h>

#include "base/text.h"
#include "policy/policy.h"
#include "run/state.h"

#define REFUSAL "Not permitted: "

int review_permissions(const struct run *run, struct error *why)
{
	const struct policy *policy = &run->settings->policy;
	AUTO_STRINGS struct strings warnings = { 0 };

	if (policy->mode == PERMISSION_ASK)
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
		complain("--permission off ignores the deny rules; to keep them, use full");
	for (size_t i = 0; i < warnings.count; i++)
		complain("%s", warnings.items[i]);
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
	buf_puts(text, "\ngive_up");
}

cJSON *call_if_permitted(struct run *run, const cJSON *call, struct error *why)
{
	AUTO_VERDICT struct verdict verdict = { 0 };
	AUTO_BUF struct buf refusal = { 0 };
	struct tool_server *server;
	const cJSON *tool = find_tool(run, json_get_string(call, "name"), &server);
	struct policy_server described = { server->hello, server->is_foreign };

	if (!policy_permits(&run->settings->policy, &described, tool, json_get(call, "arguments"),
			    &verdict)) {
		buf_puts(&refusal, REFUSAL);
		verdict_describe(&refusal, &verdict);
		buf_puts(&refusal, "\nTake a way that is permitted, or call give_up.");
		return our_result(call, "denied", refusal.data);
	}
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
	bool is_denied = text_equal(json_get_string(result, "status"), "denied");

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
