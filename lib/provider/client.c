#include "provider/client.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "base/url.h"
#include "provider/attempt.h"

#define BACKOFF_FIRST_MS 500
#define BACKOFF_MAX_MS (8 * SECOND_MS)
/* Per-minute limits pass within this. A longer wait is left to whoever started the run. */
#define SERVER_DELAY_MAX_MS (2 * MINUTE_MS)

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

/* Jitter keeps the jobs of one make -j from coming back together. It only ever adds to a delay
 * that the server asked for. */
static int64_t retry_delay(int64_t retry, int64_t server_delay_ms)
{
	int64_t backoff = MIN((int64_t)BACKOFF_FIRST_MS << MIN(retry - 1, 8), BACKOFF_MAX_MS);
	int64_t base = server_delay_ms >= 0 ? server_delay_ms : backoff * 3 / 4;

	return base + (int64_t)(random_bits() % (uint64_t)(MIN(base, backoff) / 3 + 1));
}

static int wait_to_retry(struct client *client, const struct client_attempt *attempt, int64_t retry,
			 struct error *why)
{
	struct error cause = *why;

	if (!cause.retryable)
		return -1;
	if (attempt->retry_after_ms > SERVER_DELAY_MAX_MS) {
		error_prefix(why, "asked to wait %" PRId64 " seconds",
			     attempt->retry_after_ms / SECOND_MS);
		return error_recast(why, FAULT_RATE_LIMITED);
	}
	if (retry > client->retries)
		return retry > 1 ? error_prefix(why, "after %" PRId64 " attempts", retry) : -1;
	int64_t delay = retry_delay(retry, attempt->retry_after_ms);

	if (client->on_retry(client->context, &cause, retry, delay, why) < 0)
		return -1;
	return interrupt_poll(NULL, 0, clock_ms() + delay + 1, why);
}

static void count_usage(struct client *client, const struct client_attempt *attempt)
{
	usage_apply_price(&attempt->reply->usage, &client->model->price);
	usage_add(&client->usage, &attempt->reply->usage);
	if (attempt->status / 100 == 2 && !attempt->reply->usage.known)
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
	AUTO_JSON cJSON *body = model->provider->api->encode(model, request);

	apply_patch(body, json_get(model->provider->settings, "body"));
	json_write(&wire.body, body);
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

int client_send(struct client *client, const struct wire_request *wire, struct reply *reply,
		struct error *why)
{
	AUTO_FREE char *url = join_url(wire->model->base_url, wire->path.data);
	AUTO_STRINGS struct strings headers = { 0 };

	if (model_need_key(wire->model, why) < 0 || need_http(client, why) < 0)
		return -1;
	list_headers(wire->model, &headers);
	for (int64_t retry = 1;; retry++) {
		struct client_attempt attempt = { .client = client,
						  .url = url,
						  .headers = &headers,
						  .body = &wire->body,
						  .reply = reply,
						  .ordinal = wire->request->conversation->count };

		client->request_was_refused = client->state_was_refused = false;
		if (client->before_attempt(client->context, wire->request, retry > 1, why) < 0)
			return -1;
		int status = client_attempt_run(&attempt, why);

		count_usage(client, &attempt);
		if (client->after_attempt(client->context, reply, attempt.was_accepted, why) < 0)
			return -1;
		if (status == 0)
			return 0;
		client->request_was_refused = why->fault == FAULT_PROVIDER_ERROR &&
					      (attempt.status == 400 || attempt.status == 422);
		client->state_was_refused = attempt.state_was_refused;
		reply_release(reply);
		if (wait_to_retry(client, &attempt, retry, why) < 0)
			return -1;
	}
}
