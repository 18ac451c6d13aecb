/* web_search: asks the user's SearXNG. The model chooses the words, never the server. */
#include <stdlib.h>

#include "base/text.h"
#include "base/url.h"
#include "common/download.h"

enum { USUAL_COUNT = 8, FIELD_MAX = 500 };

/* The endpoint may end in /search already, and may have a query of its own. */
static char *search_url(struct url *endpoint, const struct buf *words)
{
	AUTO_BUF struct buf query = { 0 };

	buf_puts(&query, "format=json&q=");
	url_append_encoded(&query, words->data, words->length, "");
	url_end_path_with(endpoint, "/search");
	url_extend_query(endpoint, query.data);
	return url_format(endpoint);
}

/* A field is kept to one line, so that its text cannot pass for a further search result. */
static void append_field(struct buf *out, const cJSON *result, const char *name)
{
	const char *text = json_get_string_or(result, name, "");
	size_t length = strlen(text);

	text_append_visible(out, text, length > FIELD_MAX ? text_floor(text, FIELD_MAX) : length,
			    TEXT_ONE_LINE);
	if (length > 0)
		buf_putc(out, '\n');
}

static int list_results(struct tool *tool, const cJSON *reply, struct error *why)
{
	int64_t left = json_get_integer(tool->arguments, "count", USUAL_COUNT);
	const cJSON *failure = json_first(json_get(reply, "unresponsive_engines"));

	JSON_EACH(result, json_get(reply, "results")) {
		if (!json_get_string(result, "url") || left-- <= 0)
			continue;
		buf_puts(&tool->reply, tool->reply.length > 0 ? "\n" : "");
		append_field(&tool->reply, result, "title");
		append_field(&tool->reply, result, "url");
		append_field(&tool->reply, result, "content");
	}
	if (tool->reply.length > 0)
		return 0;
	if (failure)
		return error_set(why, FAULT_CONNECTION_FAILED,
				 "no results, and the engine %.100s failed: %.200s",
				 json_string(json_first(failure)) ?: "?",
				 json_string(cJSON_GetArrayItem(failure, 1)) ?: "?");
	tool_note(tool, "no results");
	return 0;
}

static const char *advise(long status)
{
	if (status == 403)
		return "the user must add json to search.formats in its settings.yml";
	return status == 429 ? "it limits the rate of searches" : "the user must check SEARXNG_URL";
}

static int web_search(struct tool *tool, struct error *why)
{
	AUTO_URL struct url endpoint;
	AUTO_BUF struct buf query = { 0 };

	if (!url_parse(&endpoint, getenv("SEARXNG_URL") ?: "") || !url_is_http(&endpoint))
		return error_set(why, FAULT_BAD_CONFIG,
				 "no search server is set; the user must name one, "
				 "as in --env SEARXNG_URL=http://localhost:8888");
	tool_get_bytes(tool, "query", &query);
	AUTO_FREE char *url = search_url(&endpoint, &query);
	AUTO_DOWNLOAD struct download download = {
		.exchange = { .url = url, .deadline = download_deadline(tool) }
	};

	if (download_run(&download, "application/json", why) < 0)
		return error_prefix(why, "the search server");
	if (download.exchange.status != 200)
		return error_set(why, FAULT_CONNECTION_FAILED,
				 "the search server gave HTTP status %ld; %s",
				 download.exchange.status, advise(download.exchange.status));
	AUTO_JSON cJSON *reply =
		json_parse(download.body.data, download.body.length, JSON_STRICT, why);

	if (!cJSON_IsArray(json_get(reply, "results")))
		return error_set(why, FAULT_BAD_CONFIG,
				 "the search server's reply is not SearXNG's JSON; %s", advise(0));
	return list_results(tool, reply, why);
}

TOOL_PLUGIN(web_search);
