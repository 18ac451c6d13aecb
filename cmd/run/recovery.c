#include "run/recovery.h"

#include "base/text.h"
#include "run/compact.h"
#include "run/step.h"

/* Part of the stored format: a replay knows the notice in a recording by these words. */
#define CUT_NOTICE "Your last reply was cut at the limit on output tokens"

/* Each compaction frees a quarter of the history or more. */
enum { OVERFLOWS_MAX = 4, CUT_REPLIES_MAX = 2 };
/* In tokens. The usual cap stands in for a server's own, which we are not told. */
enum { LONG_PROMPT = 3000, USUAL_CAP = 8192, BYTES_PER_TOKEN = 4 };

bool recovery_has_fallback(const struct run *run)
{
	const struct model *fallback = &run->models.of[MODEL_FALLBACK];

	return fallback->id && run->replies.client.model != fallback;
}

bool recovery_fall_back(struct run *run, const struct error *cause)
{
	if (!recovery_has_fallback(run) || !(cause->retryable || cause->fault == FAULT_REFUSED ||
					     error_exit_code(cause) == EXIT_TRY_LATER))
		return false;
	run->replies.client.model = &run->models.of[MODEL_FALLBACK];
	run->turn.schema_unenforceable = false;
	return true;
}

/* The compaction that removes the images most likely at fault; NULL if none is. The server has
 * accepted the older ones before, so they go first only if there are too many. */
static const char *choose_image_removal(const struct conversation *conversation, enum blame blame)
{
	size_t cut = history_last_steps(conversation, 1);
	size_t older = history_image_bytes(conversation, 0, cut);
	size_t latest = history_image_bytes(conversation, cut, conversation->count);
	struct history_size size = history_measure(conversation);

	if (older + latest == 0)
		return NULL;
	switch (blame) {
	case BLAME_IMAGE:
		return latest > 0 ? "images" : "old_images";
	case BLAME_IMAGE_COUNT:
		return older > 0 ? "old_images" : "images";
	case BLAME_BYTES:
		if (older + latest < size.fixed + size.movable)
			return NULL;
		return latest > older ? "images" : "old_images";
	default:
		return NULL;
	}
}

static int remove_images(struct run *run, const char *method, struct error *why)
{
	size_t attached = history_attached_images(&run->conversation);

	if (compact_remove_images(run, method, why) < 0)
		return -1;
	if (history_attached_images(&run->conversation) < attached)
		log_warn(
			"the provider refused an image of the prompt; the model goes on without it");
	return 0;
}

int recovery_after_failure(struct run *run, const struct request *request, int *overflows,
			   struct error *why)
{
	const struct client *client = &run->replies.client;
	const char *image_removal = choose_image_removal(&run->conversation, client->blame);
	struct error cause = *why;

	if (image_removal) {
		if (remove_images(run, image_removal, why) < 0)
			return -1;
	} else if (cause.fault == FAULT_CONTEXT_OVERFLOW && (*overflows)++ < OVERFLOWS_MAX) {
		if (compact_after_overflow(run, why) < 0)
			return -1;
	} else if (client->blame == BLAME_STATE && conversation_drop_state(&run->conversation)) {
		/* That state was made for another model or other tools, and is optional. */
	} else if (request->schema && client->request_was_refused) {
		/* Not every server has the feature, and the model was told anyway. */
		run->turn.schema_unenforceable = true;
	} else if (!recovery_fall_back(run, &cause)) {
		return -1;
	}
	return step_announce_retry(run, &cause, why) < 0 ? -1 : compact_if_needed(run, why);
}

int recovery_after_failed_summary(struct run *run, struct error *why)
{
	const struct conversation *conversation = &run->conversation;
	enum blame blame = run->replies.client.blame;
	struct error cause = *why;

	if (choose_image_removal(conversation, blame) &&
	    history_image_bytes(conversation, 0, history_last_steps(conversation, 1)) > 0) {
		if (remove_images(run, "old_images", why) < 0)
			return -1;
	} else if (!(blame == BLAME_STATE && conversation_drop_state(&run->conversation)) &&
		   !recovery_fall_back(run, &cause)) {
		return -1;
	}
	return step_announce_retry(run, &cause, why);
}

/* Local servers give the same reason to stop for a full window as for the cap. */
bool recovery_has_filled_window(const struct run *run, const struct usage *usage)
{
	const struct model *model = run->replies.client.model;
	int64_t cap = model->max_output_tokens ?: model->provider->api->default_cap;
	int64_t window = run->settings->context_window ?: model->context_window;
	int64_t prompt =
		MAX(usage_tokens(usage) - usage->output,
		    (int64_t)history_measure(&run->conversation).movable / BYTES_PER_TOKEN);
	/* A reply that ends at a round number has met a cap of the server's own. */
	bool is_round = usage->output > 0 && (usage->output % 256 == 0 || usage->output % 500 == 0);

	if (prompt < LONG_PROMPT || (cap ? usage->output >= cap : is_round))
		return false;
	return usage->output < (cap ?: USUAL_CAP) / 2 ||
	       (window > 0 && usage_tokens(usage) >= window - window / 20);
}

static int after_cut_reply(struct run *run, struct reply *reply, struct error *why)
{
	struct turn *turn = &run->turn;
	bool is_full = recovery_has_filled_window(run, &reply->usage);
	/* Without a step to spare, the cut is a better reason to give than the limit. */
	bool has_step = turn->steps < run->settings->max_steps;
	bool may_compact = has_step && is_full && turn->full_windows < OVERFLOWS_MAX;
	bool may_ask_again = has_step && turn->cut_replies < CUT_REPLIES_MAX;
	struct error cause;

	error_set(&cause, FAULT_OUTPUT_TRUNCATED, "the reply was cut at the %s",
		  is_full ? "end of the model's window" : "cap on output tokens");
	if (is_full)
		error_hint(&cause, "shorten the task, or use a model with a larger window");
	else
		error_hint(&cause, "%s --max-output-tokens, or ask for less at once",
			   run->replies.client.model->max_output_tokens ? "raise" : "set a higher");
	reply_name_request(reply, &cause);
	reply->is_discarded = may_compact || may_ask_again;
	if (step_emit_usage(run, reply, why) < 0)
		return -1;
	if (may_compact) {
		*why = cause;
		if (compact_after_overflow(run, why) == 0)
			return step_emit_retry(run, &cause, ++turn->full_windows, 0, why);
		if (why->fault != cause.fault)
			return -1;
	}
	if (!may_ask_again) {
		*why = cause;
		return -1;
	}
	if (step_emit_retry(run, &cause, ++turn->cut_replies, 0, why) < 0)
		return -1;
	return run_tell_model(run, "notice", why,
			      CUT_NOTICE
			      ". It was discarded, and none of its calls was made. Think more "
			      "briefly, and split large changes over several replies, but leave "
			      "out nothing that the task asks for.");
}

static int after_refusal(struct run *run, struct reply *reply, struct error *why)
{
	struct error cause;

	error_set(&cause, FAULT_REFUSED, "the reply was refused (%.400s)",
		  reply->blocked_reason.length ? reply->blocked_reason.data :
						 "by the provider's filter");
	error_hint(&cause, "reword the task, or set --fallback-model");
	reply_name_request(reply, &cause);
	reply->is_discarded = recovery_fall_back(run, &cause);
	if (step_emit_usage(run, reply, why) < 0)
		return -1;
	if (reply->is_discarded)
		return step_emit_retry(run, &cause, 1, 0, why);
	*why = cause;
	return -1;
}

int recovery_after_partial_reply(struct run *run, struct reply *reply, struct error *why)
{
	return (reply->stop == STOP_CAP ? after_cut_reply : after_refusal)(run, reply, why);
}

bool recovery_is_notice(const cJSON *event)
{
	return json_member_is(event, "purpose", "notice") &&
	       text_after(json_get_string_or(event, "content", ""), CUT_NOTICE);
}
