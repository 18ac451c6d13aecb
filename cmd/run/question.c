#include "run/question.h"

#include "base/text.h"
#include "run/calls.h"

/* Writes the request. As duplex_input_await_reply, but 0 at once if nobody is there. */
static int send_request(struct run *run, const cJSON *request, cJSON **reply, struct error *why)
{
	int64_t deadline = clock_ms() + run->settings->ask_timeout_ms;

	if (run_emit(run, cJSON_Duplicate(request, true), why) < 0)
		return -1;
	return run->settings->duplex ?
		       duplex_input_await_reply(run->duplex_input, request, deadline, reply, why) :
		       0;
}

static cJSON *new_reply(const char *type, const cJSON *request)
{
	cJSON *reply = event_new(type);

	json_add_copy(reply, "id", json_get(request, "id"));
	return reply;
}

cJSON *question_ask_permission(struct run *run, const cJSON *request, struct error *why)
{
	AUTO_JSON cJSON *sent = NULL, *reply = new_reply("permission_reply", request);
	int got = send_request(run, request, &sent, why);
	const char *decision = json_get_string(sent, "decision");
	bool is_lasting = text_equal(decision, "always");

	if (got < 0)
		return NULL;
	json_add_string(reply, "decision",
			is_lasting || text_equal(decision, "once") ? decision : "no");
	if (got == 0)
		json_add_bool(reply, "unanswered", true);
	JSON_EACH(rule, is_lasting ? json_get(request, "rules") : NULL)
		strings_add(&run->policy.allow, json_string(rule) ?: "");
	return run_emit(run, cJSON_Duplicate(reply, true), why) < 0 ? NULL : TAKE(reply);
}

/* One list of strings for each question, whatever was sent. NULL if that was no answer at all. */
static cJSON *tidy_answers(const cJSON *question, const cJSON *sent)
{
	AUTO_JSON cJSON *answers = cJSON_CreateArray();
	const cJSON *given = json_first(json_get(sent, "answers"));
	bool has_any = false;

	JSON_EACH(each, json_get(question, "questions")) {
		cJSON *choices = json_add_array(answers, NULL);

		json_add_string(choices, NULL, json_string(given));
		JSON_EACH(choice, given)
			json_add_string(choices, NULL, json_string(choice));
		has_any = has_any || choices->child;
		given = given ? given->next : NULL;
	}
	return has_any ? TAKE(answers) : NULL;
}

static int fail_unanswered(const struct run *run, const cJSON *question, struct error *why)
{
	const cJSON *first = json_first(json_get(question, "questions"));
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%.400s", json_get_string(first, "text"));
	JSON_EACH(option, json_get(first, "options"))
		buf_printf(&text, " [%s]", json_string(option));
	buf_truncate(&text, text_floor(text.data, MIN(text.length, 600)));
	if (run->settings->duplex || !run->session.file.path || run->settings->parent_session)
		return error_set(why, FAULT_QUESTION_UNANSWERED, "nobody answered the question: %s",
				 text.data);
	const struct run_settings *settings = run->settings;
	AUTO_FREE char *how = xasprintf(" with --session %s%s", run->session.id,
					settings->continues ? " in place of --continue" : "");

	return error_set(why, FAULT_QUESTION_UNANSWERED,
			 "the model asks: %s%s; run agent-session answer %s TEXT, then this "
			 "command again%s",
			 text.data, first->next ? " (and more)" : "",
			 settings->journal ?: run->session.id,
			 settings->journal || settings->session ? "" : how);
}

cJSON *question_ask(struct run *run, const cJSON *question, struct error *why)
{
	AUTO_JSON cJSON *sent = NULL, *answer = new_reply("answer", question);
	int got = send_request(run, question, &sent, why);

	if (got == 0)
		fail_unanswered(run, question, why);
	if (got <= 0)
		return NULL;
	json_add(answer, "answers", tidy_answers(question, sent));
	return run_emit(run, cJSON_Duplicate(answer, true), why) < 0 ? NULL : TAKE(answer);
}

static void describe_answer(struct buf *text, const cJSON *question, const cJSON *answer)
{
	AUTO_JSON cJSON *answers = tidy_answers(question, answer);
	const cJSON *choices = json_first(answers);

	buf_puts(text, text->length > 0 ? "\n" : "");
	if (!answers) {
		buf_puts(text, "The user did not answer. Decide for yourself, or call give_up.");
		return;
	}
	JSON_EACH(each, json_get(question, "questions")) {
		buf_printf(text, "%s\nThe user answers:", json_get_string(each, "text"));
		JSON_EACH(choice, choices)
			buf_printf(text, " %s%s", json_string(choice), choice->next ? ";" : "");
		buf_printf(text, "%s%s", choices->child ? "" : " (nothing)",
			   each->next ? "\n" : "");
		choices = choices->next;
	}
}

int question_ask_as_text(struct run *run, const cJSON *question, struct buf *text,
			 struct error *why)
{
	AUTO_JSON cJSON *answer = question_ask(run, question, why);

	if (answer)
		describe_answer(text, question, answer);
	return answer ? 0 : -1;
}

cJSON *question_call_tool(struct run *run, const cJSON *call, struct error *why)
{
	AUTO_JSON cJSON *question = new_reply("question", call);
	AUTO_BUF struct buf text = { 0 };
	cJSON *questions = json_add_array(question, "questions");

	JSON_EACH(asked, json_get(json_get(call, "arguments"), "questions")) {
		cJSON *each = json_add_object(questions, NULL);

		json_add_copy(each, "text", json_get(asked, "text"));
		json_add_copy(each, "options", json_get(asked, "options"));
		json_add_copy(each, "multiple", json_get(asked, "multiple"));
	}
	if (!tool_event_is_valid(question))
		return calls_new_result(
			call, "error",
			"Not asked: give \"questions\", a list of objects, each with its "
			"\"text\" and, if it has any, \"options\" as a list of strings.");
	return question_ask_as_text(run, question, &text, why) < 0 ?
		       NULL :
		       calls_new_result(call, "ok", text.data);
}

int question_resume(struct run *run, const cJSON *events, const cJSON *call, cJSON **result,
		    struct error *why)
{
	const cJSON *question = NULL, *answer = NULL;
	AUTO_BUF struct buf text = { 0 };

	JSON_EACH(event, events) {
		const char *type = json_get_string(event, "type");

		if (text_equal(type, "tool_result"))
			question = answer = NULL;
		else if (text_equal(type, "question") && tool_event_is_valid(event))
			question = event;
		else if (text_equal(type, "answer"))
			answer = event;
	}
	if (!question || !json_member_is(question, "id", json_get_string(call, "id")))
		return 0;
	if (!answer)
		return fail_unanswered(run, question, why);
	describe_answer(&text, question, answer);
	*result = calls_new_result(call, "ok", text.data);
	return 0;
}
