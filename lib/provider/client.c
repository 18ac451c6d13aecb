#include "provider/client.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/url.h"
#include "json/pool.h"
#include "provider/attempt.h"

/* How long Claude's cache lasts, unless a request pays for an hour. */
#define SHORT_CACHE_MS (5 * MINUTE_MS)

enum { CONTINUATIONS_MAX = 8 };

static int need_http(struct client *client, struct error *why)
{
	if (!client->http)
		client->http = http_open(why);
	return client->http ? 0 : -1;
}

int client_open(struct client *client, struct error *why)
{
	if (trace_open(&client->trace, why) < 0)
		return -1;
	return client->may_send_nothing ? 0 : need_http(client, why);
}

void client_close(struct client *client)
{
	if (!client->model)
		return;
	http_close(&client->http);
	trace_close(&client->trace);
	while (client->note_count > 0)
		free(client->notes[--client->note_count].model_id);
	free(TAKE(client->notes));
}

/* The base URL must be valid. Its query, if it has one, goes after the API's own. */
static char *join_url(const char *base, const char *api_path)
{
	AUTO_URL struct url url;
	AUTO_FREE char *path = xstrndup(api_path, strcspn(api_path, "?"));

	url_parse(&url, base);
	AUTO_FREE char *query = TAKE(url.query);

	url_extend_path(&url, path);
	url_extend_query(&url, text_after(api_path + strlen(path), "?"));
	url_extend_query(&url, query);
	return url_format(&url);
}

static void count_usage(struct client *client, const struct client_attempt *attempt, bool failed)
{
	struct reply *reply = attempt->reply;

	usage_apply_price(&reply->usage, &client->model->price);
	usage_add(&client->usage, &reply->usage);
	/* A stream that broke off has told at most what it knew at its start. */
	if (attempt->status / 100 == 2 && (!reply->usage.known || (failed && !reply->closed)))
		client->usage_incomplete = true;
}

static void add_header(struct strings *headers, const char *header, const cJSON *overrides)
{
	AUTO_FREE char *name = xstrndup(header, strcspn(header, ":"));

	JSON_EACH(override, overrides)
		if (strcasecmp(override->string, name) == 0)
			return;
	strings_add(headers, header);
}

static void list_headers(const struct model *model, struct strings *headers)
{
	const struct provider *provider = model->provider;
	/* A provider's headers may hold credentials, so they go only where its key may. */
	const cJSON *own =
		model->base_url_is_general ? NULL : json_get(provider->settings, "headers");
	const char *carrier = json_get_string_or(provider->settings, "key_header",
						 provider->api->key_header ?: "Authorization");

	add_header(headers, "Content-Type: application/json", own);
	if (provider->api->version_header)
		add_header(headers, provider->api->version_header, own);
	if (model->key) {
		bool is_bearer = strcasecmp(carrier, "Authorization") == 0;
		AUTO_FREE char *header =
			xasprintf("%s: %s%s", carrier, is_bearer ? "Bearer " : "", model->key);

		add_header(headers, header, own);
	}
	JSON_EACH(header, own)
		strings_addf(headers, "%s: %s", header->string, json_string(header));
}

/* A JSON merge patch (RFC 7386), except that a borrowed part of the body is replaced whole. */
static void apply_patch(cJSON *to, const cJSON *patch)
{
	JSON_EACH(field, patch) {
		AUTO_JSON cJSON *old = json_take(to, field->string);

		if (cJSON_IsObject(field)) {
			bool is_open = cJSON_IsObject(old) && !(old->type & cJSON_IsReference);

			apply_patch(json_add(to, field->string,
					     is_open ? TAKE(old) : cJSON_CreateObject()),
				    field);
		} else if (!cJSON_IsNull(field)) {
			json_add_borrowed(to, field->string, field);
		}
	}
}

struct wire_request wire_encode(const struct model *model, const struct request *request)
{
	struct wire_request wire = { .model = model, .request = request };

	json_pool_open();
	cJSON *body = model->provider->api->encode(model, request);

	apply_patch(body, json_get(model->provider->settings, "body"));
	json_write(&wire.body, body);
	json_pool_close();
	model->provider->api->locate(model, &wire.path);
	return wire;
}

void wire_release(struct wire_request *wire)
{
	buf_release(&wire->path);
	buf_release(&wire->body);
}

struct digest wire_digest(const struct wire_request *wire)
{
	AUTO_FREE char *server = http_public_url(wire->model->base_url);
	AUTO_FREE char *url = join_url(server, wire->path.data);
	AUTO_FREE char *text = xasprintf("%s\n%s\n%s", wire->model->provider->name, url,
					 digest_of(wire->body.data, wire->body.length).text);

	return digest_of(text, strlen(text));
}

static struct server_notes *find_notes(struct client *client)
{
	for (size_t i = 0; i < client->note_count; i++)
		if (text_equal(client->notes[i].model_id, client->model->id))
			return &client->notes[i];
	struct server_notes *notes = PUSH(client->notes, client->note_count);

	notes->model_id = xstrdup(client->model->id);
	return notes;
}

/* One request, over all its attempts. */
struct delivery {
	struct client *client;
	struct server_notes *notes;
	const struct wire_request *plain;
	struct request request;
	struct wire_request adapted; /* empty while the plain one serves */
	struct reply *reply;
	struct retry_state retry;
	int continuations;
	bool has_renewed_key;
};

static const struct wire_request *current_wire(const struct delivery *delivery)
{
	return delivery->adapted.model ? &delivery->adapted : delivery->plain;
}

/* Encodes the request for what is now known of the server. Returns whether that changed it. */
static bool adapt(struct delivery *delivery, const char *continuation)
{
	struct request *request = &delivery->request;
	const struct server_notes *notes = delivery->notes;

	if (!notes->refused_features && !notes->has_lost_cache && !continuation &&
	    !delivery->adapted.model)
		return false;
	request->refused_features = notes->refused_features;
	request->wants_hour_cache = notes->has_lost_cache;
	request->continuation = continuation;
	struct wire_request wire = wire_encode(delivery->client->model, request);
	bool has_changed = !text_equal(wire.body.data, current_wire(delivery)->body.data);

	request->continuation = NULL;
	wire_release(&delivery->adapted);
	delivery->adapted = wire;
	return has_changed;
}

static int check_ollama(struct delivery *delivery, const struct strings *headers, struct error *why)
{
	struct model *model = delivery->client->model;
	struct ollama *ollama = &delivery->notes->ollama;

	if (!delivery->reply->is_from_ollama && !text_equal(model->provider->name, "ollama"))
		return 0;
	if (!ollama->window && !ollama->tokens) {
		AUTO_FREE char *url = join_url(model->base_url, "/../api/ps");

		ollama_ask_window(ollama, url, headers, model->name);
	}
	int status =
		ollama_check_prompt(ollama, delivery->request.conversation,
				    &current_wire(delivery)->body, &delivery->reply->usage, why);

	model->context_window = ollama->window ?: model->context_window;
	return status;
}

/* Returns 0 for a reply, 1 if the attempt failed, and -1 if a hook ends the request. */
static int make_attempt(struct delivery *delivery, bool is_retry, struct failure *failure,
			struct error *why)
{
	struct client *client = delivery->client;
	const struct wire_request *wire = current_wire(delivery);
	AUTO_FREE char *url = join_url(wire->model->base_url, wire->path.data);
	AUTO_STRINGS struct strings headers = { 0 };
	struct client_attempt attempt = { .client = client,
					  .url = url,
					  .headers = &headers,
					  .body = &wire->body,
					  .reply = delivery->reply,
					  .ordinal = wire->request->conversation->count };

	list_headers(wire->model, &headers);
	model_sign(wire->model, url, &wire->body, &headers);
	client->request_was_refused = false;
	client->blame = BLAME_NOTHING;
	if (client->before_attempt(client->context, wire->request, is_retry, why) < 0)
		return -1;
	int64_t started_at = clock_ms();
	bool failed = client_attempt_run(&attempt, why) < 0;

	count_usage(client, &attempt, failed);
	if (client->after_attempt(client->context, attempt.reply, attempt.was_accepted, why) < 0)
		return -1;
	*failure = attempt.failure;
	if (!failed) {
		delivery->notes->last_accepted_at = started_at;
		return check_ollama(delivery, &headers, why) < 0;
	}
	client->request_was_refused = why->fault == FAULT_PROVIDER_ERROR && !why->retryable &&
				      (attempt.status == 400 || attempt.status == 422);
	client->blame = failure->blame;
	return 1;
}

/* Gemini breaks off a long reply, and gives a token with which a new request goes on. */
static int continue_reply(struct delivery *delivery, struct error *why)
{
	struct client *client = delivery->client;
	struct reply *reply = delivery->reply;
	AUTO_FREE char *token = TAKE(reply->continuation);
	struct error cause;

	adapt(delivery, token);
	reply->stop = STOP_NONE;
	reply->closed = false;
	reply->usage = (struct usage){ 0 };
	/* A retry event voids the deltas, so they are all shown again. */
	for (size_t i = 0; i < COUNT_OF(reply->channels); i++)
		reply->channels[i].shown = 0;
	error_set(&cause, FAULT_OUTPUT_TRUNCATED,
		  "the server broke off the reply, and continues it");
	return client->on_retry(client->context, &cause, ++delivery->continuations, 0, why);
}

/* Gives up one feature that the error names. Returns whether the request has changed. */
static bool drop_feature(struct delivery *delivery, unsigned named)
{
	static const enum feature order[] = { FEATURE_SUMMARIES,   FEATURE_HOUR_CACHE,
					      FEATURE_CACHE_MARKS, FEATURE_USER_AFTER_TOOL,
					      FEATURE_ANY_CALL_ID, FEATURE_STREAM_OPTIONS };

	for (size_t i = 0; i < COUNT_OF(order); i++) {
		if (!(named & order[i] & ~delivery->notes->refused_features))
			continue;
		delivery->notes->refused_features |= order[i];
		if (adapt(delivery, NULL))
			return true;
	}
	return false;
}

/* Returns 0 when it is time for another attempt after the failure in *why. */
static int prepare_retry(struct delivery *delivery, const struct failure *failure,
			 struct error *why)
{
	struct client *client = delivery->client;
	int renewed = 0;

	reply_release(delivery->reply);
	if (delivery->continuations > 0)
		adapt(delivery, NULL);
	if (why->fault == FAULT_AUTH_FAILED && !delivery->has_renewed_key) {
		renewed = model_refresh_key(client->model, why);
		if (renewed < 0)
			return error_prefix(why, "the server rejected the key");
		delivery->has_renewed_key = true;
	}
	struct error cause = *why;

	if (renewed || drop_feature(delivery, failure->features))
		return client->on_retry(client->context, &cause, 1, 0, why);
	int64_t delay = retry_plan(&client->retry, &delivery->retry, failure->retry_after_ms, why);

	if (delay < 0 ||
	    client->on_retry(client->context, &cause, delivery->retry.attempts, delay, why) < 0)
		return -1;
	return interrupt_poll(NULL, 0, clock_ms() + delay + 1, why);
}

static int deliver(struct delivery *delivery, struct error *why)
{
	for (bool is_retry = false;; is_retry = true) {
		struct failure failure;
		int outcome = make_attempt(delivery, is_retry, &failure, why);

		if (outcome < 0)
			return -1;
		if (outcome == 0 && (!delivery->reply->continuation ||
				     delivery->continuations == CONTINUATIONS_MAX))
			return 0;
		if (outcome == 0 ? continue_reply(delivery, why) < 0 :
				   prepare_retry(delivery, &failure, why) < 0)
			return -1;
	}
}

int client_send(struct client *client, const struct wire_request *wire, struct reply *reply,
		struct error *why)
{
	struct server_notes *notes = find_notes(client);
	struct delivery delivery = { .client = client,
				     .notes = notes,
				     .plain = wire,
				     .request = *wire->request,
				     .reply = reply };

	if (model_need_key(wire->model, why) < 0 || need_http(client, why) < 0)
		return -1;
	/* An hour's cache costs more to write, so it waits until a run has shown that it is slow.
	 */
	if (notes->last_accepted_at && clock_ms() - notes->last_accepted_at > SHORT_CACHE_MS)
		notes->has_lost_cache = true;
	adapt(&delivery, NULL);
	int status = deliver(&delivery, why);

	wire_release(&delivery.adapted);
	return status;
}
