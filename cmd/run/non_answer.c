#include "run/non_answer.h"

#include <regex.h>

#include "base/text.h"

/* How far after its opening tag a call names its tool, and how long an announcement can be. */
enum { NAME_DISTANCE_MAX = 100, LAST_LINE_MAX = 600 };

static const char *const call_tags[] = { "<tool_call>", "<function=",	 "[TOOL_CALLS]",
					 "<tools>",	"<invoke name=", "<|python_tag|>" };

static bool names_a_tool(const char *text, const cJSON *tools)
{
	AUTO_FREE char *start = xstrndup(text, strnlen(text, NAME_DISTANCE_MAX));

	JSON_EACH(tool, tools)
		if (strstr(start, json_get_string(tool, "name")))
			return true;
	return false;
}

/* A tag between backquotes is being talked about, and is no call. */
static bool holds_tagged_call(const char *text, const cJSON *tools, bool only_at_start)
{
	bool is_quoted = false;

	for (const char *at = text; *at && (at == text || !only_at_start); at++) {
		is_quoted ^= *at == '`';
		for (size_t i = 0; !is_quoted && strchr("<[", *at) && i < COUNT_OF(call_tags); i++)
			if (text_after(at, call_tags[i]) && (at == text || names_a_tool(at, tools)))
				return true;
	}
	return false;
}

/* Small models announce a call, and then write it as JSON, on a line of its own or in a fence. */
static bool ends_in_json_call(const char *text, const cJSON *tools)
{
	const char *last = text;
	struct error ignored;

	for (const char *at = text; (at = strstr(at, "\n{")); at++)
		last = at + 1;
	size_t length = strlen(last);

	while (length > 0 && strchr("` \t\r\n", last[length - 1]))
		length--;
	AUTO_JSON cJSON *call = json_parse(last, length, JSON_STRICT, &ignored);

	JSON_EACH(tool, tools)
		if (json_member_is(call, "name", json_get_string(tool, "name")))
			return cJSON_IsObject(json_get(call, "arguments") ?:
						      json_get(call, "parameters"));
	return false;
}

bool non_answer_is_markup(const char *text, const cJSON *tools, bool expects_json)
{
	text += strspn(text, " \t\r\n");
	if (text_after(text, "<think>") && !strstr(text, "</think>"))
		return true;
	return json_first(tools) && (holds_tagged_call(text, tools, expects_json) ||
				     (!expects_json && ends_in_json_call(text, tools)));
}

static bool matches(const char *pattern, int flags, const char *text)
{
	AUTO(regfree) regex_t regex;

	regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB | flags);
	return regexec(&regex, text, 0, NULL, 0) == 0;
}

enum announcement non_answer_find_announcement(const char *text)
{
	/* Three words or more that start as prose does, and not as code or YAML. */
	static const char colon[] =
		"^[*]*[^[:lower:][:space:][:punct:][:digit:]][^ ]*( [^ ]+){2,}:[*]*$";
	static const char sentence[] =
		"(^|[.!] )((ok|okay|alright|good|great|now|next|first|then|so),? )*"
		"(let me|let('|’)s|i('|’)ll|i will|i('|’| a)m going to|i need to) "
		"(now |first |also |just |quickly )?"
		"(look|check|read|run|rerun|create|write|edit|fix|update|add|start|begin|try|open|search|"
		"inspect|examine|implement|make|verify|test|apply|proceed|continue|modify|install|build|"
		"explore|see|find|investigate)( ([^.!?]|[.][^ ])*)?[.:]*$";
	/* An offer, which leaves the next step to the user. */
	static const char offer[] = "(if|when|once|unless|should) you";
	size_t end = strlen(text);

	while (end > 0 && strchr(" \t\r\n", text[end - 1]))
		end--;
	const char *newline = memrchr(text, '\n', end), *start = newline ? newline + 1 : text;
	AUTO_FREE char *line = xstrndup(start, (size_t)(text + end - start));
	const char *tail = text_tail(line, LAST_LINE_MAX);

	/* Most answers are settled here, before an expression is compiled. */
	if (!strchr(tail, ' '))
		return ANNOUNCEMENT_NONE;
	if (strchr(":*", tail[strlen(tail) - 1]) && matches(colon, 0, tail))
		return ANNOUNCEMENT_COLON;
	if (!strcasestr(tail, "let") && !strstr(tail, "I"))
		return ANNOUNCEMENT_NONE;
	return matches(sentence, REG_ICASE, tail) && !matches(offer, REG_ICASE, tail) ?
		       ANNOUNCEMENT_SENTENCE :
		       ANNOUNCEMENT_NONE;
}
