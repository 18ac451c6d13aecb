/* One step: a request, and its reply turned into events. */
#include "base/text.h"
#include "provider/reply_events.h"
#include "run/state.h"

/* Each frees a quarter of the history or more. */
enum { OVERFLOWS_MAX = 4 };

static int on_delta(void *run, enum channel channel, const char *text, struct error *why)
{
	cJSON *delta = event_new("delta");

	json_add_string(delta, "kind", channel == CHANNEL_TEXT ? "text" : "reasoning");
	json_add_string(delta, "text", text);
	return emit_event(run, delta, why);
}

static int on_retry(void *context, const struct error *cause, int64_t attempt, int64_t delay_ms,
		    struct error *why)
{
	struct run *run = context;

	/* An attempt that failed may have been paid for. */
	if (check_spending(run, why) < 0)
		return -1;
	cJSON *retry = event_new("retry");
	/* The cure is for when the retries have run out. */
	AUTO_FREE char *reason = xstrdup(cause->text);
	char *cure = strrchr(reason, ';');

	if (cure)
		*cure = '\0';
	json_add_string(retry, "reason", reason);
	json_add_integer(retry, "attempt", attempt);
	json_add_integer(retry, "delay_ms", delay_ms);
	if (run->client.model == &run->fallback)
		json_add_string(retry, "model", run->fallback.id);
	return emit_event(run, retry, why);
}

int open_client(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;

	run->client = (struct client){ .model = &run->model,
				       .retries = settings->retries,
				       .idle_ms = settings->idle_ms,
				       .trace.path = settings->trace,
				       .on_delta = settings->no_deltas ? NULL : on_delta,
				       .on_retry = on_retry,
				       .before_attempt = reserve_from_budget,
				       .after_attempt = settle_with_budget,
				       .context = run,
				       .may_send_nothing = settings->cache || settings->replay };
	return client_open(&run->client, why);
}

/*
 * A provider that enforces a schema lets no tool be called. So where there are tools, it is asked
 * to only once the model has said that it is finished, with an answer of the wrong shape. If even
 * that answer fails, enforcing does not help, and the tools are open again.
 */
static const cJSON *schema_to_enforce(const struct run *run)
{
	const cJSON *schema = json_get(run->options, "schema");
	bool is_first_repair = run->verifier.schema_record.rejections == 1 &&
			       conversation_last(&run->conversation)->role == ROLE_USER;

	if (!schema || run->schema_unenforceable || (json_first(run->tools) && !is_first_repair))
		return NULL;
	return run->client.model->provider->api->can_enforce(schema) ? schema : NULL;
}

/* Returns whether there is another model to go on with, after this failure. */
static bool fall_back(struct run *run, const struct error *cause)
{
	bool is_unavailable = cause->retryable || error_exit_code(cause) == EXIT_TRY_LATER;

	if (!is_unavailable || !run->fallback.id || run->client.model == &run->fallback)
		return false;
	run->client.model = &run->fallback;
	run->client.trace.key = run->fallback.key;
	run->schema_unenforceable = false;
	return true;
}

/* From the cache, if there is one that has it, or else from the model. */
static int fetch_reply(struct run *run, const struct request *request, struct reply *reply,
		       struct error *why)
{
	AUTO_WIRE struct wire_request wire = wire_encode(run->client.model, request);

	if (recall_reply(run, &wire, reply))
		return 0;
	if (client_send(&run->client, &wire, reply, why) < 0)
		return -1;
	hold_for_cache(run, reply);
	return 0;
}

/* A request, with the four ways of mending it that retrying as it is cannot give. */
static int request_reply(struct run *run, struct reply *reply, struct error *why)
{
	for (int overflows = 0;;) {
		struct request request = { .conversation = &run->conversation,
					   .tools = run->tools,
					   .schema = schema_to_enforce(run) };

		if (fetch_reply(run, &request, reply, why) == 0)
			return 0;
		struct error cause = *why;

		if (cause.fault == FAULT_CONTEXT_OVERFLOW && overflows++ < OVERFLOWS_MAX) {
			if (recover_from_overflow(run, why) < 0)
				return -1;
		} else if (run->client.state_was_refused &&
			   conversation_drop_state(&run->conversation)) {
			/* It was made for another model or other tools, and can be done without. */
		} else if (request.schema && run->client.request_was_refused) {
			/* Not every server has the feature, and the model was told anyway. */
			run->schema_unenforceable = true;
		} else if (!fall_back(run, &cause)) {
			return -1;
		}
		if (on_retry(run, &cause, 1, 0, why) < 0 || make_room(run, why) < 0)
			return -1;
	}
}

static int refuse_partial_reply(const struct run *run, const struct reply *reply, struct error *why)
{
	if (reply->stop == STOP_CAP)
		return error_set(
			why, FAULT_OUTPUT_TRUNCATED,
			"the reply was cut at the cap on output tokens; %s --max-output-tokens, "
			"or ask for less at once",
			run->model.max_output_tokens ? "raise" : "set a higher");
	if (reply->stop == STOP_BLOCKED)
		return error_set(why, FAULT_REFUSED,
				 "the reply was refused (%.400s); reword the task",
				 reply->blocked_reason.length ? reply->blocked_reason.data :
								"by the provider's filter");
	return 0;
}

int emit_usage(struct run *run, const struct reply *reply, struct error *why)
{
	static const struct usage nothing = { .known = true, .cost_known = true };
	cJSON *event = event_new("usage");
	struct usage session = run->earlier_usage;

	if (reply->source) {
		run->reuse.count++;
		usage_add(&run->reuse.saved, &reply->usage);
		usage_add(&run->client.usage, &nothing);
	}
	usage_add(&session, &run->client.usage);
	json_add_integer(event, "step", run->steps);
	usage_describe_as(event, "session_usage", &session);
	usage_describe(event, reply->source ? &nothing : &reply->usage);
	if (json_add_string(event, "source", reply->source))
		usage_describe_as(event, "saved", &reply->usage);
	return emit_event(run, event, why);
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
	while (events->child)
		if (record_event(run, cJSON_DetachItemFromArray(events, 0), why) < 0)
			return -1;
	return 0;
}

static int take_step(struct run *run, struct reply *reply, struct error *why)
{
	if (warn_of_limits(run, why) < 0 || make_room(run, why) < 0 || check_spending(run, why) < 0)
		return -1;
	run->steps++;
	if (request_reply(run, reply, why) < 0) {
		run->steps -= budget_denied_step(&run->reuse.budget, why);
		return -1;
	}
	return reply->source ? 0 : check_usage_is_told(run, &reply->usage, why);
}

int ask_model(struct run *run, struct error *why)
{
	AUTO_REPLY struct reply reply = { 0 };

	store_held_reply(run);
	if (check_limits(run, why) < 0 ||
	    (run->settings->replay ? take_recorded_step : take_step)(run, &reply, why) < 0)
		return -1;
	run->last_usage = reply.usage;
	learn_token_size(run, &reply.usage);
	if (reply.stop == STOP_DONE && record_reply(run, &reply, why) < 0)
		return -1;
	return emit_usage(run, &reply, why) < 0 ? -1 : refuse_partial_reply(run, &reply, why);
}

int ask_aside(struct run *run, const struct request *request, struct reply *reply,
	      struct error *why)
{
	run->client.on_delta = NULL;
	int status = fetch_reply(run, request, reply, why);

	if (status < 0 && fall_back(run, why) && on_retry(run, why, 1, 0, why) == 0)
		status = fetch_reply(run, request, reply, why);
	run->client.on_delta = run->settings->no_deltas ? NULL : on_delta;
	return status < 0 ? -1 : emit_usage(run, reply, why);
}
