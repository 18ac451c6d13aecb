#include "provider/ollama.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "http/http.h"

#define LIST_WAIT_MS (5 * SECOND_MS)
#define LIST_MAX MIB
/* How the body of a request ends, after its last message. */
#define BODY_END "]}"

/* A chat template may add or drop a few tokens around the last message. */
enum { TEMPLATE_TOKENS = 64, BYTES_PER_TOKEN = 4, USUAL_WINDOW_MIN = 2048 };

static int collect(struct http_exchange *exchange, const char *bytes, size_t length,
		   struct error *why)
{
	struct buf *body = exchange->context;

	buf_append(body, bytes, length);
	return body->length > LIST_MAX ? error_set(why, FAULT_PROVIDER_ERROR, "too long") : 0;
}

void ollama_ask_window(struct ollama *ollama, const char *url, const struct strings *headers,
		       const char *model_name)
{
	AUTO_BUF struct buf body = { 0 };
	AUTO_FREE char *tagged =
		xasprintf("%s%s", model_name, strchr(model_name, ':') ? "" : ":latest");
	struct http_exchange exchange = { .url = url,
					  .headers = headers,
					  .idle_ms = LIST_WAIT_MS,
					  .deadline = clock_ms() + LIST_WAIT_MS,
					  .on_body = collect,
					  .context = &body };
	struct error ignored;
	/* A connection that has sent a POST cannot send a GET. */
	AUTO(http_close) struct http *http = http_open(&ignored);

	if (http)
		http_post(http, &exchange, &ignored);
	strings_release(&exchange.reply_headers);
	AUTO_JSON cJSON *list = json_parse(buf_text(&body), body.length, JSON_STRICT, &ignored);

	JSON_EACH(loaded, json_get(list, "models"))
		if (strcasecmp(json_get_string_or(loaded, "name", ""), tagged) == 0)
			ollama->window = usage_count(loaded, "context_length");
}

/* No tokenizer joins two words, so this is a lower bound on the tokens. */
static int64_t count_words(const char *text)
{
	int64_t words = 0;

	for (bool is_inside = false; *text; text++) {
		bool is_letter = isalnum((unsigned char)*text) || *text & 0x80;

		words += is_letter && !is_inside;
		is_inside = is_letter;
	}
	return words;
}

/* What every chat template shows the model. Some leave out parts of the model's own messages. */
static void append_shown_text(struct buf *text, const struct conversation *conversation)
{
	for (size_t i = 0; i < conversation->count; i++) {
		const struct message *message = &conversation->messages[i];

		if (message->role == ROLE_USER)
			content_append_paragraphs(text, message_content(message));
		for (size_t j = 0; j < message->call_count; j++)
			call_append_result(text, &message->calls[j]);
	}
}

static bool extends_last_request(const struct ollama *ollama, const struct buf *body)
{
	return ollama->body_length > 0 && body->length > ollama->body_length &&
	       text_equal(digest_of(body->data, ollama->body_length).text,
			  ollama->body_digest.text);
}

/* A window is nearly always a power of two. */
static int64_t guess_window(int64_t tokens)
{
	int64_t window = USUAL_WINDOW_MIN;

	while (window < tokens)
		window *= 2;
	return window;
}

int ollama_check_prompt(struct ollama *ollama, const struct conversation *conversation,
			const struct buf *body, const struct usage *usage, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	append_shown_text(&text, conversation);
	int64_t tokens = usage->input + usage->cache_read, words = count_words(buf_text(&text));
	int64_t window = ollama->window ?: guess_window(MAX(tokens, ollama->tokens));
	bool extends = extends_last_request(ollama, body);
	int64_t fewest = extends ? ollama->tokens + words - ollama->words : words;
	/* A resumed session has no earlier count to go by, so an estimate must do. */
	bool seems_too_long = !extends && ollama->window && conversation->replies > 0 &&
			      (int64_t)text.length / BYTES_PER_TOKEN > window;
	/* A reply that runs past the window pushes out the start of the prompt. */
	bool is_full = ollama->window ? tokens + usage->output > window : tokens == window;

	if (tokens > 0 && (is_full || tokens + TEMPLATE_TOKENS < fewest || seems_too_long)) {
		bool is_known = ollama->window > 0;

		ollama->window = window;
		error_set(why, FAULT_CONTEXT_OVERFLOW,
			  "the conversation is too long (Ollama cut it to fit %s%" PRId64
			  " tokens)",
			  is_known ? "" : "about ", window);
		return error_hint(
			why, "start Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 64000");
	}
	if (tokens > 0) {
		ollama->tokens = tokens;
		ollama->words = words;
		ollama->body_length = body->length - strlen(BODY_END);
		ollama->body_digest = digest_of(body->data, ollama->body_length);
	}
	return 0;
}
