#include "run/loop.h"

#include "base/text.h"
#include "run/calls.h"
#include "run/duplex.h"
#include "run/escalation.h"
#include "run/non_answer.h"
#include "run/replay.h"
#include "run/step.h"
#include "run/test_request.h"

enum { ANNOUNCEMENTS_MAX = 2, EMPTY_REPLIES_MAX = 2 };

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

/* A sentence alone may be the answer to a question, or a plan for the person who is there. So it
 * counts only without --duplex, and is finally accepted if the model has called no tool. */
static bool is_announcement(const struct run *run, const char *answer)
{
	const struct turn *turn = &run->turn;
	bool has_only_announced = turn->announcements == turn->steps - 1;

	if (!json_first(run->toolset.tools) || turn->verifier.schema)
		return false;
	enum announcement kind = non_answer_find_announcement(answer);

	return kind == ANNOUNCEMENT_COLON ||
	       (kind == ANNOUNCEMENT_SENTENCE && !run->settings->duplex &&
		!(has_only_announced && turn->announcements == ANNOUNCEMENTS_MAX));
}

static int reject_announcement(struct run *run, struct error *why)
{
	if (run->turn.announcements++ == ANNOUNCEMENTS_MAX)
		return error_set(why, FAULT_EMPTY_RESPONSE,
				 "the model keeps saying what it will do, and calls no tool; "
				 "use another model");
	return run_tell_model(
		run, "fix", why,
		"You said what you would do next, but called no tool, so nothing was done. "
		"Go on with the job now. If it is done, give your complete final answer.");
}

static int reject_empty_reply(struct run *run, struct error *why)
{
	if (run->turn.empty_replies++ == EMPTY_REPLIES_MAX)
		return error_set(why,
				 run->turn.verifier.schema ? FAULT_STRUCTURED_OUTPUT_INVALID :
							     FAULT_EMPTY_RESPONSE,
				 "the model's answer is empty, %d times in a row; "
				 "try again, or use another model",
				 EMPTY_REPLIES_MAX + 1);
	return run_tell_model(
		run, "fix", why, "%s",
		json_first(run->toolset.tools) ?
			"You gave no answer and called no tool. Go on with the job now. "
			"If it is done, give your final answer." :
			"You gave no answer. Give it now.");
}

/* The release that made a recording may have ended the run at the first empty reply. */
static bool may_ask_again(const struct run *run)
{
	return run->replies.source != REPLIES_REPLAYED || run->turn.empty_replies > 0 ||
	       replay_next_message(run);
}

/* Returns 1 if the last message is a good answer, or 0 after asking for a fix. */
static int review_answer(struct run *run, struct error *why)
{
	struct turn *turn = &run->turn;
	AUTO_BUF struct buf answer = { 0 }, fix = { 0 };

	message_append_answer(&answer, conversation_last(&run->conversation));
	/* The release that made a recording may have known fewer kinds of non-answer. */
	if (!replay_took_answer(run)) {
		if (text_is_blank(answer.data) && may_ask_again(run))
			return reject_empty_reply(run, why);
		turn->empty_replies = 0;
		if (non_answer_is_markup(answer.data, run->toolset.tools,
					 turn->verifier.schema != NULL))
			return reject_markup(run, why);
		if (is_announcement(run, answer.data))
			return reject_announcement(run, why);
	}
	int has_asked = test_request_make(run, why);

	if (has_asked != 0)
		return has_asked < 0 ? -1 : 0;
	int verdict = verifier_review(&turn->verifier, answer.data, turn->steps, &fix, why);

	if (verdict < 0)
		buf_puts(&turn->last_fix, buf_text(&fix));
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
			run->turn.announcements = run->turn.empty_replies = 0;
			status = calls_run(run, why);
			break;
		case LOOP_REVIEW_ANSWER:
			status = review_answer(run, why);
			break;
		case LOOP_DONE:
			return 0;
		}
		if (status < 0 && escalation_try(run, why) < 0)
			return -1;
		is_accepted = status > 0;
	}
}
