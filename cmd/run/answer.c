/* What becomes of a reply that calls no tool. */
#include "base/text.h"
#include "run/state.h"

static int emit_verdict(void *run, cJSON *event, struct error *why)
{
	return emit_event(run, event, why);
}

static cJSON *call_check(void *run, const cJSON *call, struct error *why)
{
	return call_tool(run, call, why);
}

int appoint_judge(struct run *run, struct error *why)
{
	const cJSON *schema = json_get(run->options, "schema");

	verifier_release(&run->verifier);
	run->verifier = (struct verifier){ .checks = &run->settings->checks,
					   .max_fixes = run->settings->max_fixes,
					   .emit = emit_verdict,
					   .call = call_check,
					   .context = run };
	if (verifier_accept_checks(run->verifier.checks, why) < 0)
		return -1;
	if (schema && !(run->verifier.schema = schema_compile(schema, NULL, why)))
		return error_prefix(why, "the stream's schema");
	return 0;
}

/* Whether this is a call of one of the run's tools, as JSON. */
static bool is_written_call(const struct run *run, const char *text)
{
	struct error ignored;
	struct tool_server *server;
	AUTO_JSON cJSON *call = json_parse(text, strlen(text), 0, &ignored);

	return find_tool(run, json_get_string_or(call, "name", ""), &server) &&
	       cJSON_IsObject(json_get(call, "arguments") ?: json_get(call, "parameters"));
}

/* Small models announce a call, and then write it out on a line of its own. */
static bool ends_in_call(const struct run *run, const char *answer)
{
	const char *last = answer;

	for (const char *at = answer; (at = strstr(at, "\n{")); at++)
		last = at + 1;
	return is_written_call(run, last);
}

/* What a model writes for its server to parse, when the server has not. */
static bool is_raw_markup(const struct run *run, const char *answer)
{
	answer += strspn(answer, " \t\r\n");
	if (text_after(answer, "<think>") && !strstr(answer, "</think>"))
		return true;
	return json_first(run->tools) &&
	       (text_after(answer, "<tool_call>") || text_after(answer, "<function=") ||
		text_after(answer, "[TOOL_CALLS]") || text_after(answer, "<tools>") ||
		(!run->verifier.schema && ends_in_call(run, answer)));
}

static int reject_markup(struct run *run, struct error *why)
{
	if (run->saw_raw_markup)
		return error_set(why, FAULT_EMPTY_RESPONSE,
				 "the model wrote a call or its thoughts where the answer belongs; "
				 "turn on the server's tool-call and reasoning parsers");
	run->saw_raw_markup = true;
	if (!json_first(run->tools))
		return tell_model(run, "fix", why, "That was no answer. Give just the answer.");
	AUTO_BUF struct buf names = { 0 };

	JSON_EACH(tool, run->tools)
		buf_printf(&names, "%s%s", json_get_string(tool, "name"), tool->next ? ", " : "");
	return tell_model(
		run, "fix", why,
		"That was neither an answer nor a tool call that could be read, so nothing was done. "
		"Try again. Your tools are: %s.",
		names.data);
}

int review_answer(struct run *run, struct error *why)
{
	AUTO_BUF struct buf answer = { 0 }, fix = { 0 };

	content_append_text(&answer, message_content(conversation_last(&run->conversation)));
	if (is_raw_markup(run, answer.data))
		return reject_markup(run, why);
	int verdict = verifier_review(&run->verifier, answer.data, run->steps, &fix, why);

	return verdict == 0 ? tell_model(run, "fix", why, "%s", fix.data) : verdict;
}
