/* web_fetch: a URL as text. The host rules hold for each redirect, and each address. */
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <uniconv.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "common/download.h"
#include "html.h"
#include "http/pool.h"
#include "policy/address.h"
#include "policy/upstream.h"

#define ACCEPT "text/markdown, text/html;q=0.9, text/plain;q=0.9, */*;q=0.5"
#define SNIFFED_MAX (8 * KIB)
#define ERROR_PAGE_MAX (2 * KIB)
enum { REDIRECTS_MAX = 10 };

static bool may_connect(struct http_exchange *exchange, const char *address)
{
	return address_judge(exchange->context, address);
}

static int check_host(struct url_host *host, const char *url, const cJSON *rules, struct error *why)
{
	if (!url_host_read(host, url))
		return error_set(why, FAULT_BAD_INPUT,
				 "not an http or https URL with a plain host");
	if (url_host_find(host, json_get(rules, "deny")))
		return error_set(why, FAULT_BAD_INPUT, "a deny rule covers %s", host->name);
	if (!url_host_is_permitted(host, rules))
		return error_set(why, FAULT_BAD_INPUT,
				 "no allow rule covers the host; it needs --allow web_fetch:%s",
				 host->name);
	return 0;
}

static int explain_refusal(const struct address_verdict *verdict, struct error *why)
{
	if (verdict->access == ADDRESS_DENIED)
		return error_set(why, FAULT_BAD_INPUT, "a deny rule covers its address, %s",
				 verdict->refused.name);
	return error_set(
		why, FAULT_BAD_INPUT, "its address is not public; it needs --allow web_fetch:%s",
		text_equal(verdict->host->name, "localhost") ? "localhost" : verdict->refused.name);
}

static int request(struct download *download, const cJSON *rules, struct error *why)
{
	struct http_exchange *exchange = &download->exchange;
	struct url_host host;
	struct address_verdict verdict = { .host = &host, .rules = rules };

	if (check_host(&host, exchange->url, rules, why) < 0)
		return -1;
	const char *upstream =
		upstream_for(&host, strncasecmp(exchange->url, "http:", strlen("http:")) == 0);

	if (upstream && !address_judge_all(&verdict))
		return explain_refusal(&verdict, why);
	exchange->proxy = upstream ?: "";
	exchange->may_connect = upstream ? NULL : may_connect;
	exchange->context = &verdict;
	int status = download_run(download, ACCEPT, why);

	exchange->context = NULL;
	if (status < 0 && address_refusal(&verdict) != ADDRESS_ALLOWED)
		return explain_refusal(&verdict, why);
	return status;
}

/* Leaves the body in UTF-8 if the reply says what it is in. Returns whether it then is. */
static bool decode(struct download *download, const char *type)
{
	struct buf *body = &download->body;
	const char *named = strcasestr(type, "charset=");
	AUTO_FREE char *converted = NULL;
	size_t length = 0;

	if (named) {
		named += strlen("charset=");
		named += *named == '"';
		AUTO_FREE char *charset = xstrndup(named, strcspn(named, "\"; "));
		/* As browsers read it. */
		bool is_western = strcasecmp(charset, "iso-8859-1") == 0;

		if (strcasecmp(charset, "utf-8") != 0)
			converted = (char *)u8_conv_from_encoding(
				is_western ? "windows-1252" : charset, iconveh_question_mark,
				body->data, body->length, NULL, NULL, &length);
	}
	if (converted) {
		buf_truncate(body, 0);
		buf_append(body, converted, length);
	}
	if (download->is_cut && body->length > 0)
		buf_truncate(body, text_floor(body->data, body->length - 1));
	if (text_after(body->data, UTF8_BOM))
		buf_drop_front(body, strlen(UTF8_BOM));
	return text_check(body->data, body->length, &(struct error){ 0 }) == 0 ||
	       strcasestr(type, "utf-8");
}

static bool is_html(const char *type, const struct buf *body)
{
	const char *start = body->data + strspn(body->data, " \t\r\n");

	if (*type)
		return strcasestr(type, "text/html") || strcasestr(type, "application/xhtml");
	return strncasecmp(start, "<!doctype html", 14) == 0 || strncasecmp(start, "<html", 5) == 0;
}

static void exit_on_alarm(int signal_number)
{
	static const char reason[] = "this page takes too long to parse; `raw` gives it as it is";

	(void)signal_number;
	_exit(write(STDERR_FILENO, reason, sizeof reason - 1) < 0 ? EXIT_RUNTIME : EXIT_TIMEOUT);
}

/* libxml2 takes quadratic time over a tag's attributes, and cannot be interrupted. So at the
 * deadline the worker exits. */
static void show_page(struct tool *tool, const struct download *download, bool is_utf8)
{
	const struct buf *body = &download->body;
	AUTO_BUF struct buf valid = { 0 };

	if (is_utf8)
		tool_append_text(&valid, body->data, body->length);
	signal(SIGALRM, exit_on_alarm);
	alarm((unsigned)(MAX(download->exchange.deadline - clock_ms(), 0) / SECOND_MS) + 1);
	html_append_text(&tool->reply, is_utf8 ? &valid : body, is_utf8, download->exchange.url);
	alarm(0);
}

static int show(struct tool *tool, struct download *download, struct error *why)
{
	const char *type = http_header(&download->exchange, "Content-Type") ?: "";
	struct buf *body = &download->body;
	const char *image = image_media_type(body->data, body->length);

	if (image && body->length <= IMAGE_MAX) {
		tool_emit_image(tool, NULL, image, body);
		return 0;
	}
	bool is_utf8 = decode(download, type);

	if (image || text_after(body->data, "%PDF-") ||
	    memchr(body->data, '\0', MIN(body->length, SNIFFED_MAX)))
		return error_set(why, FAULT_BAD_INPUT,
				 "it is not text or a small image, but %.100s",
				 *type ? type : "binary");
	if (is_html(type, body) && !json_get_bool(tool->arguments, "raw"))
		show_page(tool, download, is_utf8);
	else
		buf_append(&tool->reply, body->data, body->length);
	if (tool->reply.length == 0)
		tool_note(tool, "the page has no text; its scripts, if any, are not run");
	if (download->is_cut)
		tool_note(tool, "only the first %zu MiB were read", DOWNLOAD_MAX / MIB);
	return 0;
}

static int answer(struct tool *tool, struct download *download, struct error *why)
{
	long status = download->exchange.status;
	int shown = show(tool, download, why);

	if (status >= 200 && status < 300)
		return shown;
	if (tool->reply.length > ERROR_PAGE_MAX)
		buf_truncate(&tool->reply, text_floor(tool->reply.data, ERROR_PAGE_MAX));
	return error_set(why, FAULT_BAD_INPUT, "HTTP status %ld", status);
}

/* Replies, or replaces *url with the place that it redirects to and returns 1. */
static int visit(struct tool *tool, char **url, const cJSON *rules, int64_t deadline,
		 struct error *why)
{
	AUTO_DOWNLOAD struct download download = { .exchange = { .url = *url,
								 .deadline = deadline } };

	if (request(&download, rules, why) < 0)
		return -1;
	const char *location = http_header(&download.exchange, "Location");

	if (download.exchange.status / 100 != 3 || !location)
		return answer(tool, &download, why);
	char *next = http_url_resolve(*url, location) ?: xstrdup(location);

	free(*url);
	*url = next;
	return 1;
}

static int web_fetch(struct tool *tool, struct error *why)
{
	const char *rules_text = tool->call->rules ?: "{}";
	AUTO_JSON cJSON *rules = json_parse(rules_text, strlen(rules_text), JSON_STRICT, why);
	AUTO_FREE char *url = xstrdup(json_get_string_or(tool->arguments, "url", ""));
	int64_t deadline = download_deadline(tool);
	int redirects = 0, status = rules ? 1 : -1;

	while (status > 0 && (status = visit(tool, &url, rules, deadline, why)) > 0)
		if (++redirects > REDIRECTS_MAX)
			return error_set(why, FAULT_BAD_INPUT, "more than %d redirects",
					 REDIRECTS_MAX);
	if (status < 0)
		return error_prefix(why, "%s%.300s", redirects ? "redirected to " : "", url);
	if (redirects)
		tool_note(tool, "redirected to %.300s", url);
	return 0;
}

TOOL_PLUGIN(web_fetch);
