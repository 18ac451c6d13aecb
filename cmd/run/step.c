#include "run/step.h"

#include <stdlib.h>

#include "base/text.h"
#include "provider/reply_events.h"
#include "run/compact.h"
#include "run/limits.h"
#include "run/recovery.h"
#include "run/replay.h"
#include "schema/normalise.h"

static int on_delta(void *run, enum channel channel, const char *text, struct error *why)
{
	cJSON *delta = event_new("delta");

	json_add_string(delta, "kind", channel == CHANNEL_TEXT ? "text" : "reasoning");
	json_add_string(delta, "text", text);
	return run_emit(run, delta, why);
}

int step_emit_retry(struct run *run, const struct error *cause, int64_t attempt, int64_t delay_ms,
		    struct error *why)
{
	cJSON *retry = event_new("retry");
	/* The hint is for when the retries have run out. */
	AUTO_FREE char *reason = error_cause(cause);

	json_add_string(retry, "reason", reason);
	json_add_string(retry, "code", fault_name(cause->fault));
	json_add_bool(retry, "retryable", cause->retryable);
	json_add_integer(retry, "attempt", attempt);
	json_add_integer(retry, "delay_ms", delay_ms);
	if (run->replies.client.model == &run->models.of[MODEL_FALLBACK])
		json_add_string(retry, "model", run->models.of[MODEL_FALLBACK].id);
	return run_emit(run, retry, why);
}

static int on_retry(void *run, const struct error *cause, int64_t attempt, int64_t delay_ms,
		    struct error *why)
{
	/* An attempt that failed may have been paid for. */
	if (limits_check_spending(run, why) < 0)
		return -1;
	return step_emit_retry(run, cause, attempt, delay_ms, why);
}

int step_announce_retry(struct run *run, const struct error *cause, struct error *why)
{
	return on_retry(run, cause, 1, 0, why);
}

int step_open_client(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;

	run->replies.client =
		(struct client){ .model = &run->models.of[MODEL_PRIMARY],
				 .idle_ms = settings->idle_ms,
				 .trace.path = settings->trace,
				 .on_delta = settings->no_deltas ? NULL : on_delta,
				 .on_retry = on_retry,
				 .before_attempt = limits_reserve,
				 .after_attempt = limits_settle,
				 .context = run,
				 .may_send_nothing = run->replies.source != REPLIES_LIVE };
	return client_open(&run->replies.client, why);
}

/*
 * A provider that enforces a schema lets no tool be called. So where there are tools, it is asked
 * to only once the model has said that it is finished, with an answer of the wrong shape. If even
 * that answer fails, enforcing does not help, and the tools are open again.
 */
static const cJSON *schema_to_enforce(const struct run *run)
{
	const cJSON *schema = json_get(run->options, "schema");
	bool is_first_repair = run->turn.verifier.schema_record.rejections == 1 &&
			       conversation_last(&run->conversation)->role == ROLE_USER;

	if (!schema || run->turn.schema_unenforceable ||
	    (json_first(run->toolset.tools) && !is_first_repair))
		return NULL;
	return run->replies.client.model->provider->api->can_enforce(schema) ? schema : NULL;
}

static int fetch(struct run *run, const struct request *request, struct reply *reply,
		 struct error *why)
{
	const struct run_settings *settings = run->settings;

	/* A model that is ready to take over is better than a long wait. */
	run->replies.client.retry = (struct retry_policy){
		.retries = settings->retries,
		.is_patient = !settings->has_set_retries && !recovery_has_fallback(run),
		.deadline = settings->timeout_ms ? run->turn.started_at + settings->timeout_ms : 0,
	};
	return replies_fetch(&run->replies, request, reply, why);
}

static int request_reply(struct run *run, struct reply *reply, struct error *why)
{
	for (int overflows = 0;;) {
		struct request request = { .conversation = &run->conversation,
					   .tools = run->toolset.described,
					   .schema = schema_to_enforce(run) };

		if (fetch(run, &request, reply, why) == 0)
			return 0;
		if (recovery_after_failure(run, &request, &overflows, why) < 0)
			return -1;
	}
}

int step_emit_usage(struct run *run, const struct reply *reply, struct error *why)
{
	static const struct usage nothing = { .known = true, .cost_known = true };
	cJSON *event = event_new("usage");
	struct usage session = run->session.earlier_usage;

	if (reply->source) {
		run->replies.count++;
		usage_add(&run->replies.saved, &reply->usage);
		usage_add(&run->replies.client.usage, &nothing);
	}
	usage_add(&session, &run->replies.client.usage);
	json_add_integer(event, "step", run->turn.steps);
	usage_describe_as(event, "session_usage", &session);
	usage_describe(event, reply->source ? &nothing : &reply->usage);
	if (reply->is_discarded)
		json_add_bool(event, "discarded", true);
	if (json_add_string(event, "source", reply->source))
		usage_describe_as(event, "saved", &reply->usage);
	return run_emit(run, event, why);
}

/* A reply that did not come as a stream reads like one that did. */
static int show_at_once(struct run *run, const struct reply *reply, struct error *why)
{
	static const enum channel order[] = { CHANNEL_REASONING, CHANNEL_TEXT };

	for (size_t i = 0; i < COUNT_OF(order) && !run->settings->no_deltas; i++) {
		const struct buf *text = &reply->channels[order[i]].text;

		if (text->length > 0 && on_delta(run, order[i], text->data, why) < 0)
			return -1;
	}
	return 0;
}

static int record_reply(struct run *run, const struct reply *reply, struct error *why)
{
	AUTO_JSON cJSON *events = reply_to_events(reply);

	if (reply->source && show_at_once(run, reply, why) < 0)
		return -1;
	for (cJSON *call = events->child->next; call; call = call->next)
		normalise_call(toolset_find_offered(&run->toolset, json_get_string(call, "name")),
			       call);
	while (events->child)
		if (run_record(run, cJSON_DetachItemFromArray(events, 0), why) < 0)
			return -1;
	return 0;
}

static int take_live_step(struct run *run, struct reply *reply, struct error *why)
{
	if (limits_warn(run, why) < 0 || compact_if_needed(run, why) < 0 ||
	    limits_check_spending(run, why) < 0)
		return -1;
	run->turn.steps++;
	if (request_reply(run, reply, why) < 0) {
		run->turn.steps -= budget_denied_step(&run->replies.budget, why);
		return -1;
	}
	return reply->source ? 0 : limits_check_usage(run, &reply->usage, why);
}

int step_take(struct run *run, struct error *why)
{
	AUTO_REPLY struct reply reply = { 0 };

	replies_commit(&run->replies);
	if (limits_check(run, why) < 0 ||
	    (run->replies.source == REPLIES_REPLAYED ? replay_take_step :
						       take_live_step)(run, &reply, why) < 0)
		return -1;
	run->turn.last_usage = reply.usage;
	compact_learn_token_size(run, &reply.usage);
	if (reply.stop != STOP_DONE)
		return recovery_after_partial_reply(run, &reply, why);
	run->turn.cut_replies = run->turn.full_windows = 0;
	return record_reply(run, &reply, why) < 0 ? -1 : step_emit_usage(run, &reply, why);
}

int step_request_summary(struct run *run, const struct request *request, struct reply *reply,
			 struct error *why)
{
	run->replies.client.on_delta = NULL;
	int status = fetch(run, request, reply, why);

	run->replies.client.on_delta = run->settings->no_deltas ? NULL : on_delta;
	return status < 0 ? -1 : step_emit_usage(run, reply, why);
}
