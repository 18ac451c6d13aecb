#include "run/loop.h"

#include "base/text.h"
#include "run/calls.h"
#include "run/duplex.h"
#include "run/step.h"

/* Whether this is a call of one of the run's tools, as JSON. */
static bool is_written_call(const struct run *run, const char *text)
{
	struct error ignored;
	struct tool_server *server;
	AUTO_JSON cJSON *call = json_parse(text, strlen(text), 0, &ignored);

	return toolset_find(&run->toolset, json_get_string_or(call, "name", ""), &server) &&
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

/* Whether the answer is markup that the model's server should have parsed, and did not. */
static bool is_raw_markup(const struct run *run, const char *answer)
{
	answer += strspn(answer, " \t\r\n");
	if (text_after(answer, "<think>") && !strstr(answer, "</think>"))
		return true;
	return json_first(run->toolset.tools) &&
	       (text_after(answer, "<tool_call>") || text_after(answer, "<function=") ||
		text_after(answer, "[TOOL_CALLS]") || text_after(answer, "<tools>") ||
		(!run->turn.verifier.schema && ends_in_call(run, answer)));
}

static int reject_markup(struct run *run, struct error *why)
{
	if (run->turn.saw_raw_markup)
		return error_set(why, FAULT_EMPTY_RESPONSE,
				 "the model wrote a call or its thoughts where the answer belongs; "
				 "turn on the server's tool-call and reasoning parsers");
	run->turn.saw_raw_markup = true;
	if (!json_first(run->toolset.tools))
		return run_tell_model(run, "fix", why, "That was no answer. Give just the answer.");
	AUTO_BUF struct buf names = { 0 };

	JSON_EACH(tool, run->toolset.tools)
		buf_printf(&names, "%s%s", json_get_string(tool, "name"), tool->next ? ", " : "");
	return run_tell_model(
		run, "fix", why,
		"That was neither an answer nor a tool call that could be read, so nothing was done. "
		"Try again. Your tools are: %s.",
		names.data);
}

/* Returns 1 if the last message is a good answer, or 0 after asking for a fix. */
static int review_answer(struct run *run, struct error *why)
{
	AUTO_BUF struct buf answer = { 0 }, fix = { 0 };

	content_append_text(&answer, message_content(conversation_last(&run->conversation)));
	if (is_raw_markup(run, answer.data))
		return reject_markup(run, why);
	int verdict = verifier_review(&run->turn.verifier, answer.data, run->turn.steps, &fix, why);

	return verdict == 0 ? run_tell_model(run, "fix", why, "%s", fix.data) : verdict;
}

enum loop_state { LOOP_ASK_MODEL, LOOP_RUN_CALLS, LOOP_REVIEW_ANSWER, LOOP_DONE };

/* The state follows from the last message, so a resumed run needs only its conversation. */
static enum loop_state next_state(const struct conversation *conversation, bool is_accepted)
{
	const struct message *last = conversation_last(conversation);

	if (last->call_count > 0)
		return last->calls[0].result ? LOOP_ASK_MODEL : LOOP_RUN_CALLS;
	if (last->role != ROLE_ASSISTANT || message_is_paused(last))
		return LOOP_ASK_MODEL;
	return is_accepted ? LOOP_DONE : LOOP_REVIEW_ANSWER;
}

int run_loop(struct run *run, struct error *why)
{
	for (bool is_accepted = false;;) {
		int status = 0;

		/* A message from the user may not come between calls and their results. */
		if (next_state(&run->conversation, is_accepted) != LOOP_RUN_CALLS &&
		    duplex_take_steering(run, why) < 0)
			return -1;
		switch (next_state(&run->conversation, is_accepted)) {
		case LOOP_ASK_MODEL:
			status = step_take(run, why);
			break;
		case LOOP_RUN_CALLS:
			status = calls_run(run, why);
			break;
		case LOOP_REVIEW_ANSWER:
			status = review_answer(run, why);
			break;
		case LOOP_DONE:
			return 0;
		}
		if (status < 0)
			return -1;
		is_accepted = status > 0;
	}
}
