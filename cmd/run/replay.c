#include "run/replay.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "provider/reply_events.h"
#include "run/limits.h"
#include "run/recovery.h"
#include "run/step.h"

static bool is_reply(const cJSON *event)
{
	return json_member_is(event, "type", "message") &&
	       json_member_is(event, "role", "assistant");
}

static const char *workspace_of(const struct run *run)
{
	return json_get_string_or(toolset_hello(&run->toolset), "workspace", run->workspace);
}

static int compare(struct run *run, struct error *why)
{
	return recording_compare(&run->replies.recording, &run->conversation, workspace_of(run),
				 why);
}

static int add_copy(struct conversation *to, const cJSON *event, struct error *why)
{
	AUTO_JSON cJSON *copy = cJSON_Duplicate(event, true);

	return copy ? conversation_add(to, &copy, why) : 0;
}

/* The turns before the recorded one are taken to be whatever the run has. */
static int adopt_history(struct run *run, struct error *why)
{
	struct conversation *live = &run->conversation,
			    *played = &run->replies.recording.conversation;
	size_t end = live->count, new_tasks = 0;

	for (; end > 0 && live->messages[end - 1].role != ROLE_ASSISTANT; end--)
		new_tasks += event_is_task(live->messages[end - 1].event);
	if (end == 0)
		return error_set(why, FAULT_REPLAY_MISMATCH,
				 "%s continues a session, and this run starts one; replay the "
				 "earlier turns first, with --session",
				 run->replies.recording.name);
	for (const struct message *each = live->messages; each < live->messages + end; each++) {
		if (add_copy(played, each->event, why) < 0)
			return -1;
		for (size_t i = 0; i < each->call_count; i++)
			if (add_copy(played, each->calls[i].event, why) < 0 ||
			    add_copy(played, each->calls[i].result, why) < 0)
				return -1;
	}
	played->replies = live->replies;
	played->tasks = live->tasks - new_tasks;
	run->replies.recording.lacks_history = false;
	return 0;
}

static int play_next(struct recording *recording, struct error *why)
{
	AUTO_JSON cJSON *event = cJSON_DetachItemFromArray(recording->events, 0);

	if (json_member_is(event, "type", "run_start")) {
		free(recording->workspace);
		recording->workspace = xstrdup(json_get_string_or(event, "workspace", ""));
	}
	return history_add(&recording->conversation, &event, why);
}

/* The recorded run may itself have had the reply from a cache. */
static void read_usage(struct reply *reply, const cJSON *event)
{
	reply->source = "replay";
	usage_read(&reply->usage, json_get(event, json_get(event, "source") ? "saved" : "usage"));
}

/* Plays a message of the model's, with its calls and its usage. */
static int play_reply(struct run *run, struct reply *reply, struct error *why)
{
	struct recording *recording = &run->replies.recording;
	cJSON *events = recording->events;
	size_t calls = (size_t)cJSON_GetArraySize(json_get(events->child, "call_ids"));

	do {
		recording_relocate(recording, events->child, workspace_of(run));
		reply_add_event(reply, events->child);
		if (play_next(recording, why) < 0)
			return -1;
	} while (json_member_is(events->child, "type", "tool_call"));
	/* Or else what the model said before its calls would pass for its answer. */
	if (!events->child && reply->call_count < calls)
		return error_set(why, FAULT_REPLAY_MISMATCH,
				 "%s was cut in the middle of reply %zu", recording->name,
				 recording->conversation.replies);
	bool has_usage = json_member_is(events->child, "type", "usage");

	read_usage(reply, has_usage ? events->child : NULL);
	return has_usage ? play_next(recording, why) : 0;
}

/* These depend on limits, rights and rules of ours that may be others now. So a replay takes them
 * from the recording, and makes none. */
static bool is_repeated(const cJSON *event)
{
	return json_member_is(event, "type", "compaction") || limits_is_notice(event) ||
	       recovery_is_notice(event) || json_get_bool(event, "refreshed") ||
	       (json_member_is(event, "purpose", "notice") &&
		text_after(json_get_string_or(event, "content", ""), LOOP_NOTICE));
}

/* Does what the recorded run did by itself between two replies. */
static int repeat(struct run *run, const cJSON *recorded, struct error *why)
{
	if (json_member_is(recorded, "type", "usage")) {
		struct reply aside = { 0 };

		read_usage(&aside, recorded);
		aside.is_discarded = json_get_bool(recorded, "discarded");
		run->turn.steps += aside.is_discarded;
		if (step_emit_usage(run, &aside, why) < 0)
			return -1;
		return aside.is_discarded ? limits_check(run, why) : 0;
	}
	if (!is_repeated(recorded))
		return 0;
	if (compare(run, why) < 0)
		return -1;
	cJSON *event = cJSON_Duplicate(recorded, true);

	json_remove(event, RECORDED_LINE);
	if (json_member_is(event, "type", "compaction"))
		history_compact(&run->conversation, event);
	return run_record(run, event, why);
}

/* Plays up to the reply that is due, or else to the end of the turn, and keeps its last result. */
static int catch_up(struct run *run, cJSON **result, struct error *why)
{
	struct recording *recording = &run->replies.recording;
	const struct conversation *live = &run->conversation, *played = &recording->conversation;

	if (recording->lacks_history && adopt_history(run, why) < 0)
		return -1;
	for (const cJSON *next; (next = recording->events->child);) {
		bool has_replies = played->replies >= live->replies;
		bool is_level = has_replies && played->tasks >= live->tasks;
		AUTO_REPLY struct reply earlier = { 0 };

		if ((is_reply(next) && has_replies) || (event_is_task(next) && is_level))
			break;
		if (json_member_is(next, "type", "run_start") ||
		    json_member_is(next, "type", "result"))
			json_release(result);
		if (is_level && json_member_is(next, "type", "result"))
			*result = cJSON_Duplicate(next, true);
		if (is_level && repeat(run, next, why) < 0)
			return -1;
		if (is_reply(next) ? play_reply(run, &earlier, why) < 0 :
				     play_next(recording, why) < 0)
			return -1;
	}
	return 0;
}

static const char *fault_of(const cJSON *result)
{
	return json_get_string(json_get(result, "error"), "code");
}

/* These came in place of a reply. Any other, the run must bring about by itself. */
static bool came_from_outside(enum fault fault)
{
	static const enum fault faults[] = {
		FAULT_AUTH_FAILED,	FAULT_PROVIDER_ERROR, FAULT_CONNECTION_FAILED,
		FAULT_CONTEXT_OVERFLOW, FAULT_REFUSED,	      FAULT_EMPTY_RESPONSE,
		FAULT_OUTPUT_TRUNCATED, FAULT_TIMEOUT,	      FAULT_RATE_LIMITED,
		FAULT_QUOTA_EXHAUSTED,	FAULT_BUDGET_SPENT,   FAULT_BUDGET_BUSY,
	};

	for (size_t i = 0; i < COUNT_OF(faults); i++)
		if (faults[i] == fault)
			return true;
	return false;
}

static int fail_without_reply(struct run *run, const cJSON *result, struct error *why)
{
	const struct recording *recording = &run->replies.recording;
	enum fault fault = fault_by_name(fault_of(result) ?: "");

	if (came_from_outside(fault)) {
		error_set(why, fault, "as recorded in %s: %s", recording->name,
			  result_message(result));
		why->retryable = json_get_bool(json_get(result, "error"), "retryable");
		return -1;
	}
	if (!result && recording->events->child)
		return recording_goes_on(recording, recording->events->child, "asks for a reply",
					 why);
	return error_set(why, FAULT_REPLAY_MISMATCH,
			 "the run departs from %s: it asks for reply %zu, but the recording %s%s",
			 recording->name, run->conversation.replies + 1,
			 result ? "ends before that, with " : "was cut before that",
			 result ? fault_of(result) ?: "success" : "");
}

int replay_take_step(struct run *run, struct reply *reply, struct error *why)
{
	const cJSON *events = run->replies.recording.events;
	AUTO_JSON cJSON *result = NULL;

	if (catch_up(run, &result, why) < 0)
		return -1;
	if (compare(run, why) < 0) {
		if (!events->child && run->replies.recording.was_cut)
			error_prefix(why, "the recording was cut");
		return -1;
	}
	run->turn.steps++;
	if (is_reply(events->child))
		return play_reply(run, reply, why);
	fail_without_reply(run, result, why);
	run->turn.steps -= budget_denied_step(&run->replies.budget, why);
	return -1;
}

const cJSON *replay_next_message(const struct run *run)
{
	JSON_EACH(event, run->replies.recording.events) {
		if (json_member_is(event, "type", "result") && result_exit_code(event) == EXIT_DONE)
			break;
		if (json_member_is(event, "type", "message"))
			return event;
	}
	return NULL;
}

bool replay_has_next_step(const struct run *run)
{
	JSON_EACH(event, run->replies.recording.events)
		if (is_reply(event) || json_member_is(event, "type", "result") ||
		    json_member_is(event, "purpose", "fix"))
			return is_reply(event);
	return false;
}

const cJSON *replay_system_prompt(const struct run *run)
{
	size_t tasks = run->replies.recording.conversation.tasks;
	const cJSON *found = NULL;

	JSON_EACH(event, run->replies.recording.events) {
		tasks += event_is_task(event);
		if (found && tasks > run->conversation.tasks)
			break;
		if (json_member_is(event, "purpose", "system") &&
		    !json_get_bool(event, "refreshed"))
			found = event;
	}
	return found;
}

bool replay_took_answer(const struct run *run)
{
	JSON_EACH(event, run->replies.recording.events) {
		if (json_member_is(event, "type", "message") ||
		    json_member_is(event, "type", "escalation"))
			break;
		if (json_member_is(event, "type", "check"))
			return true;
		if (json_member_is(event, "type", "result"))
			return result_exit_code(event) == EXIT_DONE;
	}
	return false;
}

int replay_check_end(struct run *run, struct error *why)
{
	const struct recording *recording = &run->replies.recording;
	const cJSON *result = NULL;

	/* A resumed run may have needed no reply, and then has nothing to hold to the recording. */
	if (!recording->name || run->turn.steps == 0)
		return 0;
	JSON_EACH(event, recording->events) {
		if (event_is_task(event) || (result && result_exit_code(result) == EXIT_DONE))
			break;
		if (json_member_is(event, "type", "message"))
			return recording_goes_on(recording, event, "is done", why);
		if (json_member_is(event, "type", "result"))
			result = event;
	}
	/* An invalid answer may be the verdict of a later stage, which this run cannot know. */
	if (!text_equal(fault_of(result), fault_name(FAULT_CHECK_FAILED)))
		return 0;
	return error_set(why, FAULT_REPLAY_MISMATCH,
			 "the run departs from %s:%" PRId64 ": it is done, but in the recording %s",
			 recording->name, json_get_integer(result, RECORDED_LINE, 1),
			 result_message(result));
}
