#include "provider/attempt.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "http/sse.h"
#include "secret/secret.h"

/* A token takes some 250 bytes on the wire, so this is about a million of them. */
#define WIRE_MAX (256 * MIB)
#define ERROR_BODY_MAX MIB
/* Keep-alives show that the server is up, but they must not prolong a request for ever. */
#define IDLE_PERIODS_WITHOUT_PROGRESS 4
/* What is still due after the answer: its usage, and then the end of the body. */
#define USAGE_WAIT_MS (3 * SECOND_MS)
#define CLOSE_WAIT_MS 250
/* Under a schema, a model can fall into writing white space until it reaches the cap. */
#define BLANK_FRAGMENTS_MAX 1024
#define REQUEST_ID_MAX 100

struct receiver {
	struct client_attempt *attempt;
	struct http_exchange exchange;
	struct sse sse;
	struct buf body; /* kept until it proves to be a stream, and for the trace */
	size_t received;
	bool is_stream;
};

static int explain(const struct receiver *receiver, long status, struct buf *body,
		   struct error *why)
{
	struct client_attempt *attempt = receiver->attempt;
	const struct model *model = attempt->client->model;

	/* Masking comes first, because the excerpt may end in the middle of a secret. */
	secret_mask(&model->secrets, body, 0);
	attempt->failure = failure_explain(status, buf_text(body), model->key_hint, why);
	return -1;
}

static int retry_with_hint(struct error *why, const char *hint)
{
	why->retryable = true;
	return error_hint(why, "%s", hint);
}

static int show_deltas(const struct client *client, struct reply *reply, bool at_end,
		       struct error *why)
{
	static const enum channel order[] = { CHANNEL_REASONING, CHANNEL_TEXT };
	const struct strings *secrets = &client->model->real_secrets;

	for (size_t i = 0; i < COUNT_OF(order); i++) {
		struct streamed_text *channel = &reply->channels[order[i]];

		secret_mask(secrets, &channel->text, channel->shown);
		size_t ready = channel->text.length -
			       (at_end ? 0 : secret_overhang(secrets, &channel->text));

		if (ready <= channel->shown)
			continue;
		AUTO_FREE char *text =
			xstrndup(channel->text.data + channel->shown, ready - channel->shown);

		channel->shown = ready;
		if (client->on_delta && client->on_delta(client->context, order[i], text, why) < 0)
			return -1;
	}
	return 0;
}

static int decode(struct receiver *receiver, const cJSON *event, struct error *why)
{
	const struct client *client = receiver->attempt->client;
	struct reply *reply = receiver->attempt->reply;
	const cJSON *error = client->model->provider->api->decode(client->model, reply, event);

	if (error) {
		AUTO_BUF struct buf text = { 0 };

		json_write(&text,
			   reply_event_holds_error(error) ? json_get(error, "error") : error);
		return explain(receiver, 200, &text, why);
	}
	if (reply->size + reply->blocked_reason.length > REPLY_MAX)
		return error_set(
			why, FAULT_PROVIDER_ERROR,
			"the reply is past the limit of %zu MiB or %d calls; set --max-output-tokens",
			REPLY_MAX / MIB, REPLY_CALLS_MAX);
	if (reply->blank_fragments > BLANK_FRAGMENTS_MAX) {
		error_set(why, FAULT_EMPTY_RESPONSE, "the model keeps writing only white space");
		return retry_with_hint(why, "try again, or use another model");
	}
	return show_deltas(client, reply, false, why);
}

static void move_deadline(struct receiver *receiver, bool progressed)
{
	const struct reply *reply = receiver->attempt->reply;
	struct http_exchange *exchange = &receiver->exchange;

	if (reply->closed)
		exchange->deadline = MIN(exchange->deadline, clock_ms() + CLOSE_WAIT_MS);
	else if (progressed)
		exchange->deadline = clock_ms() + IDLE_PERIODS_WITHOUT_PROGRESS * exchange->idle_ms;
	else if (reply->stop != STOP_NONE)
		exchange->deadline = MIN(exchange->deadline, clock_ms() + USAGE_WAIT_MS);
	if (reply->stop != STOP_NONE)
		exchange->idle_ms = MIN(exchange->idle_ms, USAGE_WAIT_MS);
}

static int on_event(void *context, const char *name, const struct buf *data, struct error *why)
{
	struct receiver *receiver = context;
	struct reply *reply = receiver->attempt->reply;
	size_t size_before = reply->size;

	receiver->is_stream = true;
	reply->closed = reply->closed || text_after(data->data, "[DONE]");
	if (!reply->closed && !text_equal(name, "ping")) {
		AUTO_JSON cJSON *event = json_parse(data->data, data->length, JSON_FRAGMENTS, why);

		if (text_equal(name, "error") && !json_get(event, "error")) {
			AUTO_BUF struct buf text = { 0 };

			buf_puts(&text, data->data);
			return explain(receiver, 200, &text, why);
		}
		if (!event) {
			error_set(why, FAULT_PROVIDER_ERROR, "the reply was cut or garbled (%s)",
				  why->text);
			return retry_with_hint(why, "try again");
		}
		if (decode(receiver, event, why) < 0)
			return -1;
	}
	move_deadline(receiver, reply->size > size_before && reply->blank_fragments == 0);
	return 0;
}

static bool is_success(long status)
{
	return status / 100 == 2;
}

static int on_body(struct http_exchange *exchange, const char *bytes, size_t length,
		   struct error *why)
{
	struct receiver *receiver = exchange->context;
	size_t max = is_success(exchange->status) ? WIRE_MAX : ERROR_BODY_MAX;

	receiver->received += length;
	if (receiver->received > max)
		return error_set(why, FAULT_PROVIDER_ERROR,
				 "the server sent more than the limit of %zu MiB", max / MIB);
	if (exchange->deadline == NEVER)
		move_deadline(receiver, true);
	if (!receiver->is_stream || receiver->attempt->client->trace.path)
		buf_append(&receiver->body, bytes, length);
	return is_success(exchange->status) ? sse_feed(&receiver->sse, bytes, length, why) : 0;
}

/* Some servers ignore the request to stream, and some addresses are no API at all. */
static int decode_whole_body(struct receiver *receiver, struct error *why)
{
	const char *body = buf_text(&receiver->body);
	const char *type = http_header(&receiver->exchange, "Content-Type") ?: "no stated type";
	AUTO_JSON cJSON *document = json_parse(body, receiver->body.length, JSON_FRAGMENTS, why);

	receiver->attempt->reply->closed = document != NULL;
	if (cJSON_IsArray(document)) {
		JSON_EACH(event, document)
			if (decode(receiver, event, why) < 0)
				return -1;
		return 0;
	}
	if (document)
		return decode(receiver, document, why);
	if (text_is_blank(body) || strstr(type, "event-stream") || strstr(type, "json"))
		return 0;
	return error_set(why, FAULT_PROVIDER_ERROR,
			 "the server answered with %s, not a model's reply; check the base URL",
			 type);
}

/* Google breaks off a stream with an error that is plain JSON, and no event. */
static int decode_stray_error(struct receiver *receiver, struct error *why)
{
	struct buf *stray = &receiver->sse.stray;
	struct error ignored;
	AUTO_JSON cJSON *document =
		json_parse(buf_text(stray), stray->length, JSON_FRAGMENTS, &ignored);
	const cJSON *event = cJSON_IsArray(document) ? json_first(document) : document;

	return reply_event_holds_error(event) ? explain(receiver, 200, stray, why) : 0;
}

static int complete(struct client_attempt *attempt, struct error *why)
{
	const struct model *model = attempt->client->model;
	struct reply *reply = attempt->reply;

	if (reply->continuation)
		return 0;
	reply_complete(reply, attempt->ordinal);
	model->provider->api->finish(reply);
	for (size_t i = 0; i < reply->call_count; i++)
		secret_mask(&model->real_secrets, &reply->calls[i].arguments.text, 0);
	secret_mask(&model->secrets, &reply->blocked_reason, 0);
	if (reply->state) {
		model_mask_json(model, reply->state);
		json_add_string(reply->state, "provider", model->provider->name);
	}
	if (show_deltas(attempt->client, reply, true, why) < 0)
		return -1;
	if (reply->stop == STOP_DONE && reply->promises_calls && reply->call_count == 0) {
		error_set(why, FAULT_EMPTY_RESPONSE,
			  "the server announced tool calls and sent none");
		return retry_with_hint(why, "check its tool-call parser");
	}
	if (reply->stop != STOP_NONE)
		return 0;
	if (reply->closed && reply->size == 0) {
		error_set(why, FAULT_EMPTY_RESPONSE, "the server's reply holds no answer");
		return retry_with_hint(why, "try again");
	}
	error_set(why, FAULT_PROVIDER_ERROR, "the reply was cut before its end");
	return retry_with_hint(why, "try again, or raise --retries");
}

static int receive(struct receiver *receiver, struct error *why)
{
	struct http_exchange *exchange = &receiver->exchange;
	const struct reply *reply = receiver->attempt->reply;
	bool failed = http_post(receiver->attempt->client->http, exchange, why) < 0;

	if (failed && error_is_interruption(why))
		return -1;
	if (exchange->status >= 300)
		return explain(receiver, exchange->status, &receiver->body, why);
	if (failed && why->fault == FAULT_CONNECTION_FAILED && clock_ms() >= exchange->deadline) {
		error_set(why, FAULT_CONNECTION_FAILED,
			  "the reply made no progress for %s, but for keep-alives",
			  duration_format(IDLE_PERIODS_WITHOUT_PROGRESS * exchange->idle_ms).text);
		retry_with_hint(why, "if the model is that slow, raise --idle-timeout");
	}
	/* Once the answer is whole, what becomes of the connection does not matter. */
	if (failed &&
	    (why->fault != FAULT_CONNECTION_FAILED || (reply->stop == STOP_NONE && !reply->closed)))
		return -1;
	if (!failed && sse_finish(&receiver->sse, why) < 0)
		return -1;
	if (!receiver->is_stream && decode_whole_body(receiver, why) < 0)
		return -1;
	if (reply->stop == STOP_NONE && decode_stray_error(receiver, why) < 0)
		return -1;
	return complete(receiver->attempt, why);
}

static void take_request_id(struct client_attempt *attempt, const struct http_exchange *exchange)
{
	static const char *const headers[] = { "Request-Id",	   "X-Request-Id",
					       "X-Amzn-RequestId", "Apim-Request-Id",
					       "X-Generation-Id",  "Mistral-Correlation-Id" };
	AUTO_BUF struct buf id = { 0 }, visible = { 0 };

	for (size_t i = 0; i < COUNT_OF(headers) && id.length == 0; i++)
		buf_puts(&id, http_header(exchange, headers[i]) ?: "");
	secret_mask(&attempt->client->model->secrets, &id, 0);
	text_append_visible(&visible, id.data, MIN(id.length, REQUEST_ID_MAX), TEXT_ONE_LINE);
	free(attempt->reply->request_id);
	attempt->reply->request_id = id.length > 0 ? buf_detach(&visible) : NULL;
}

int client_attempt_run(struct client_attempt *attempt, struct error *why)
{
	struct client *client = attempt->client;
	struct receiver receiver = {
		.attempt = attempt,
		.exchange = { .url = attempt->url,
			      .headers = attempt->headers,
			      .body = attempt->body,
			      .idle_ms = client->idle_ms,
			      .deadline = NEVER,
			      .on_body = on_body,
			      .context = &receiver },
		.sse = { .on_event = on_event, .context = &receiver },
	};
	struct http_exchange *exchange = &receiver.exchange;

	client->trace.secrets = &client->model->secrets;
	if (trace_request(&client->trace, exchange, why) < 0)
		return -1;
	attempt->failure.retry_after_ms = -1;
	int status = receive(&receiver, why);
	const char *advice = http_header(exchange, "X-Should-Retry");

	take_request_id(attempt, exchange);
	if (status < 0) {
		secret_mask_error(&client->model->secrets, why);
		reply_name_request(attempt->reply, why);
	}
	if (status < 0 && exchange->status >= 400 && advice && !error_is_interruption(why))
		why->retryable = text_equal(advice, "true");
	attempt->status = exchange->status;
	attempt->was_accepted =
		exchange->status < 200 ? exchange->was_sent : exchange->status < 300;
	attempt->failure.retry_after_ms =
		MAX(attempt->failure.retry_after_ms, http_retry_after_ms(exchange));
	if (trace_reply(&client->trace, exchange, &receiver.body, status < 0 ? why : NULL, why) < 0)
		status = -1;
	sse_release(&receiver.sse);
	buf_release(&receiver.body);
	strings_release(&exchange->reply_headers);
	return status;
}
