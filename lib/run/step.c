/* One step: a request, and its reply turned into events. */
#include "base/text.h"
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
				       .context = run };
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
	bool is_first_repair = run->judge.schema_record.rejections == 1 &&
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

/* A request, with the four ways of mending it that retrying as it is cannot give. */
static int request_reply(struct run *run, struct reply *reply, struct error *why)
{
	for (int overflows = 0;;) {
		struct request request = { .conversation = &run->conversation,
					   .tools = run->tools,
					   .schema = schema_to_enforce(run) };

		if (client_ask(&run->client, &request, reply, why) == 0)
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

static cJSON *message_event(const struct run *run, struct reply *reply)
{
	cJSON *message = event_new("message");
	struct buf *reasoning = &reply->channels[CHANNEL_REASONING].text;

	json_add_string(message, "role", "assistant");
	json_add_buf(message, "content", &reply->channels[CHANNEL_TEXT].text);
	if (reasoning->length > 0)
		json_add_buf(message, "reasoning", reasoning);
	cJSON *ids = reply->call_count > 0 ? json_add_array(message, "call_ids") : NULL;

	for (size_t i = 0; i < reply->call_count; i++)
		json_add_string(ids, NULL, reply->calls[i].id);
	if (reply->state)
		json_add_string(json_add(message, "provider_state", TAKE(reply->state)), "provider",
				run->client.model->provider->name);
	return message;
}

static cJSON *call_event(const struct reply_call *call)
{
	cJSON *event = event_new("tool_call");
	struct error ignored;

	json_add_string(event, "id", call->id);
	json_add_string(event, "name", call->name);
	if (!json_add(event, "arguments", reply_call_arguments(call, &ignored))) {
		json_add_object(event, "arguments");
		json_add_string(event, "invalid_arguments", call->arguments.text.data);
	}
	return event;
}

static int emit_usage(struct run *run, const struct reply *reply, struct error *why)
{
	cJSON *event = event_new("usage");
	struct usage session = run->earlier_usage;

	usage_add(&session, &run->client.usage);
	json_add_integer(event, "step", run->steps);
	usage_describe(event, &session);
	json_add(event, "session_usage", json_take(event, "usage"));
	usage_describe(event, &reply->usage);
	return emit_event(run, event, why);
}

static int record_reply(struct run *run, struct reply *reply, struct error *why)
{
	if (record_event(run, message_event(run, reply), why) < 0)
		return -1;
	for (size_t i = 0; i < reply->call_count; i++)
		if (record_event(run, call_event(&reply->calls[i]), why) < 0)
			return -1;
	return 0;
}

int ask_model(struct run *run, struct error *why)
{
	AUTO_REPLY struct reply reply = { 0 };

	if (check_limits(run, why) < 0 || warn_of_limits(run, why) < 0 || make_room(run, why) < 0 ||
	    check_spending(run, why) < 0)
		return -1;
	run->steps++;
	if (request_reply(run, &reply, why) < 0 || check_usage_is_told(run, &reply.usage, why) < 0)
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
	int status = client_ask(&run->client, request, reply, why);

	if (status < 0 && fall_back(run, why) && on_retry(run, why, 1, 0, why) == 0)
		status = client_ask(&run->client, request, reply, why);
	run->client.on_delta = run->settings->no_deltas ? NULL : on_delta;
	return status < 0 ? -1 : emit_usage(run, reply, why);
}
