#include "run/compact.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "run/limits.h"
#include "run/recovery.h"
#include "run/step.h"

/* With less room than this, a model cannot work. */
#define ROOM_MIN ((size_t)1500)
#define RETAINED_MAX (128 * KIB)
#define CLIP_MIN ((size_t)400)
#define BYTES_PER_TOKEN_MAX 4.0
#define BYTES_PER_WORD 8
#define SUMMARY_RETRIES_MAX 2

static struct history_size measure(const struct run *run)
{
	struct history_size size = history_measure(&run->conversation);

	size.fixed += run->toolset.size;
	return size;
}

static double bytes_per_token(const struct run *run)
{
	return run->bytes_per_token > 0 ? run->bytes_per_token : BYTES_PER_TOKEN_MAX;
}

int64_t compact_estimate_tokens(const struct run *run, const struct conversation *conversation)
{
	struct history_size size = history_measure(conversation);

	return (int64_t)((double)(size.fixed + size.movable + run->toolset.size) /
			 bytes_per_token(run));
}

void compact_learn_token_size(struct run *run, const struct usage *usage)
{
	int64_t tokens = usage->input + usage->cache_read + usage->cache_write;
	struct history_size size = measure(run);

	if (tokens > 0)
		run->bytes_per_token = MIN(BYTES_PER_TOKEN_MAX,
					   (double)(size.fixed + size.movable) / (double)tokens);
}

/* How many of the last steps fit in `room`; at least one. */
static size_t steps_within(const struct conversation *conversation, size_t room)
{
	size_t steps = 0, size = 0;

	for (size_t i = conversation->count; i-- > 0;) {
		size += history_message_size(&conversation->messages[i]);
		if (size > room)
			break;
		steps += conversation->messages[i].role == ROLE_ASSISTANT;
	}
	return MAX(steps, 1);
}

/* Half of the room may go to skills and instructions; see run/retained.h. */
static cJSON *compaction_event(const char *method, size_t kept_steps, size_t room)
{
	cJSON *event = event_new("compaction");

	json_add_string(event, "method", method);
	json_add_integer(event, "kept_steps", (int64_t)kept_steps);
	json_add_integer(event, "retained_bytes", (int64_t)MIN(room / 2, RETAINED_MAX));
	return event;
}

static int apply(struct run *run, cJSON *compaction, struct error *why)
{
	AUTO_JSON cJSON *event = compaction;

	json_add_integer(event, "tokens_before", compact_estimate_tokens(run, &run->conversation));
	if (!history_compact(&run->conversation, event))
		return 0;
	json_add_integer(event, "tokens_after", compact_estimate_tokens(run, &run->conversation));
	return run_emit(run, TAKE(event), why);
}

/* A spent quota or a server that is down ends the run anyway, and should not cost its history. */
static bool concerns_this_request(const struct error *failure)
{
	return (failure->fault == FAULT_PROVIDER_ERROR && !failure->retryable) ||
	       failure->fault == FAULT_CONTEXT_OVERFLOW || failure->fault == FAULT_REFUSED ||
	       failure->fault == FAULT_EMPTY_RESPONSE || failure->fault == FAULT_OUTPUT_TRUNCATED;
}

/* Appends the model's summary of the messages before `cut`. Fails as the request or reply did. */
static int request_summary(struct run *run, size_t cut, const char *instruction,
			   struct buf *summary, struct error *why)
{
	AUTO_FREE struct message *messages = xcalloc(cut + 1, sizeof *messages);
	AUTO_JSON cJSON *event = history_new_message("notice", instruction);
	AUTO_REPLY struct reply reply = { 0 };

	memcpy(messages, run->conversation.messages, cut * sizeof *messages);
	messages[cut] = (struct message){ .role = ROLE_USER, .event = event };
	struct conversation older = { .messages = messages, .count = cut + 1 };
	struct request request = { .conversation = &older,
				   .tools = run->toolset.described,
				   .forbid_calls = true };

	if (limits_check_spending(run, why) < 0 ||
	    step_request_summary(run, &request, &reply, why) < 0)
		return -1;
	const char *said = json_get_string(reply.state, STATE_ANSWER) ?:
				   buf_text(&reply.channels[CHANNEL_TEXT].text);

	if (reply.stop == STOP_BLOCKED)
		return error_set(why, FAULT_REFUSED, "the summary for a compaction was refused");
	if (reply.stop == STOP_CAP && recovery_has_filled_window(run, &reply.usage))
		return error_set(why, FAULT_CONTEXT_OVERFLOW,
				 "the summary was cut at the end of the model's window");
	if (reply.stop == STOP_CAP || reply.call_count > 0 || text_is_blank(said))
		return error_set(why, FAULT_OUTPUT_TRUNCATED,
				 "the summary for a compaction was missing or cut");
	buf_puts(summary, said);
	return 0;
}

static int summarise(struct run *run, size_t cut, size_t room, struct buf *summary,
		     struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text,
		   "The steps above are about to be removed from your memory. Call no tool now. "
		   "In at most %zu words, summarise what you need to go on: what is done, what you "
		   "found out (with file names and exact values), what failed, and what is left.",
		   MIN(room / BYTES_PER_WORD, 1000));
	for (int retries = 0; request_summary(run, cut, text.data, summary, why) < 0;) {
		struct error cause = *why;

		if (cause.fault != FAULT_OUTPUT_TRUNCATED) {
			if (recovery_after_failed_summary(run, why) < 0)
				return -1;
			continue;
		}
		if (retries++ == SUMMARY_RETRIES_MAX ||
		    step_emit_retry(run, &cause, retries, 0, why) < 0)
			return -1;
		/* Under --cache, the same request would get the same reply. */
		buf_puts(&text, " Write the summary now, and keep it short.");
	}
	if (summary->length > room)
		buf_truncate(summary, text_floor(summary->data, room));
	return 0;
}

/* If the steps are too long to summarise at once, the older half goes first. */
static int summarise_steps(struct run *run, size_t kept_steps, size_t room, struct error *why)
{
	const struct conversation *conversation = &run->conversation;

	for (size_t spared = kept_steps;;) {
		size_t steps = steps_within(conversation, SIZE_MAX);
		AUTO_BUF struct buf summary = { 0 };

		if (summarise(run, history_last_steps(conversation, spared),
			      MAX(room / 3, CLIP_MIN), &summary, why) < 0) {
			struct error cause = *why;

			if (cause.fault != FAULT_CONTEXT_OVERFLOW || steps < spared + 2 ||
			    step_announce_retry(run, &cause, why) < 0)
				return -1;
			spared += (steps - spared) / 2;
			continue;
		}
		cJSON *event = compaction_event("summary", spared, room);

		json_add_string(event, "summary", summary.data);
		if (apply(run, event, why) < 0)
			return -1;
		if (spared == kept_steps)
			return 0;
		spared = kept_steps;
	}
}

static int fold_steps(struct run *run, size_t kept_steps, size_t room, struct error *why)
{
	size_t cut = history_last_steps(&run->conversation, kept_steps);

	if (!history_has_movable(&run->conversation, cut) ||
	    summarise_steps(run, kept_steps, room, why) == 0)
		return 0;
	if (!concerns_this_request(why))
		return -1;
	return apply(run, compaction_event("drop", kept_steps, room), why);
}

static int clip_last_step(struct run *run, size_t room, struct error *why)
{
	const struct conversation *conversation = &run->conversation;
	size_t calls = conversation->messages[history_last_steps(conversation, 1)].call_count;
	cJSON *event = compaction_event("clip", 1, room);

	json_add_integer(event, "clip_bytes", (int64_t)MAX(room / 2 / MAX(calls, 1), CLIP_MIN));
	return apply(run, event, why);
}

/* Tries to bring the movable part well below `room`. */
static int compact(struct run *run, size_t room, struct error *why)
{
	const struct conversation *conversation = &run->conversation;

	if (apply(run, compaction_event("trim", steps_within(conversation, room / 3), room), why) <
	    0)
		return -1;
	if (measure(run).movable > room * 2 / 3 &&
	    fold_steps(run, steps_within(conversation, room / 3), room, why) < 0)
		return -1;
	if (measure(run).movable > room && clip_last_step(run, room, why) < 0)
		return -1;
	return measure(run).movable > room ? fold_steps(run, 0, room, why) : 0;
}

int compact_if_needed(struct run *run, struct error *why)
{
	struct history_size size = measure(run);
	int64_t fixed_tokens = (int64_t)((double)size.fixed / bytes_per_token(run));
	int64_t window = run->settings->context_window ?:
				 model_working_window(run->replies.client.model, fixed_tokens);

	if (window == 0)
		return 0;
	int64_t for_reply =
		MIN(MAX(window / 5, run->replies.client.model->max_output_tokens), window / 2);
	size_t whole = (size_t)((double)window * bytes_per_token(run));
	size_t limit = (size_t)((double)(window - for_reply) * bytes_per_token(run));

	if (size.fixed + ROOM_MIN > limit)
		limit = whole;
	if (size.fixed + size.movable <= limit)
		return 0;
	if (size.fixed + ROOM_MIN <= limit && compact(run, limit - size.fixed, why) < 0)
		return -1;
	size = measure(run);
	/* Our count is a guess, so a window that the user did not set is the provider's to judge.
	 */
	if (size.fixed + size.movable <= whole || !run->settings->context_window)
		return 0;
	return error_set(why, FAULT_CONTEXT_OVERFLOW,
			 "the task and tools leave no room in %" PRId64 " tokens (the request has "
			 "about %" PRId64 "); shorten the task, or raise --context-window",
			 window, compact_estimate_tokens(run, &run->conversation));
}

int compact_after_overflow(struct run *run, struct error *why)
{
	struct error overflow = *why;
	size_t before = measure(run).movable;

	if (compact(run, before * 3 / 4, why) < 0)
		return -1;
	if (measure(run).movable < before)
		return 0;
	*why = overflow;
	return -1;
}

int compact_remove_images(struct run *run, const char *method, struct error *why)
{
	return apply(run, compaction_event(method, 1, 0), why);
}

int compact_everything(struct run *run, bool *has_changed, struct error *why)
{
	const struct conversation *conversation = &run->conversation;

	*has_changed = history_has_movable(conversation, history_last_steps(conversation, 0));
	return *has_changed ? summarise_steps(run, 0, measure(run).movable, why) : 0;
}
