/* One step: a request, and its reply turned into events. */
#include <inttypes.h>

#include "base/text.h"
#include "run/state.h"

static int on_delta(void *run, enum channel channel, const char *text, struct error *why)
{
	cJSON *delta = event_new("delta");

	json_add_string(delta, "kind", channel == CHANNEL_TEXT ? "text" : "reasoning");
	json_add_string(delta, "text", text);
	return emit_event(run, delta, why);
}

static int on_retry(void *run, const struct error *cause, int64_t attempt, int64_t delay_ms,
		    struct error *why)
{
	cJSON *retry = event_new("retry");
	/* The cure is for when the retries have run out. */
	AUTO_FREE char *reason = xstrdup(cause->text);
	char *cure = strrchr(reason, ';');

	if (cure)
		*cure = '\0';
	json_add_string(retry, "reason", reason);
	json_add_integer(retry, "attempt", attempt);
	json_add_integer(retry, "delay_ms", delay_ms);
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
	bool is_first_repair = run->schema_record.rejections == 1 &&
			       conversation_last(&run->conversation)->role == ROLE_USER;

	if (!schema || run->schema_unenforceable || (json_first(run->tools) && !is_first_repair))
		return NULL;
	return run->model.provider->api->can_enforce(schema) ? schema : NULL;
}

static int request_reply(struct run *run, struct reply *reply, struct error *why)
{
	struct request request = { &run->conversation, run->tools, schema_to_enforce(run) };

	if (client_ask(&run->client, &request, reply, why) == 0)
		return 0;
	if (!request.schema || !run->client.request_was_refused)
		return -1;
	/* Not every server has the feature. The instruction is in the conversation anyway. */
	run->schema_unenforceable = true;
	return on_retry(run, why, 1, 0, why) < 0 ? -1 : request_reply(run, reply, why);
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
				run->model.provider->name);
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

	json_add_integer(event, "step", run->steps);
	usage_describe(event, &reply->usage);
	return emit_event(run, event, why);
}

int ask_model(struct run *run, struct error *why)
{
	AUTO_REPLY struct reply reply = { 0 };

	if (run->steps == run->settings->max_steps)
		return error_set(why, FAULT_STEP_LIMIT,
				 "not done after %" PRId64 " step%s; raise --max-steps", run->steps,
				 run->steps == 1 ? "" : "s");
	run->steps++;
	if (request_reply(run, &reply, why) < 0 || refuse_partial_reply(run, &reply, why) < 0 ||
	    record_event(run, message_event(run, &reply), why) < 0)
		return -1;
	for (size_t i = 0; i < reply.call_count; i++)
		if (record_event(run, call_event(&reply.calls[i]), why) < 0)
			return -1;
	return emit_usage(run, &reply, why);
}
