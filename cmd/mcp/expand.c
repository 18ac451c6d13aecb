#include "mcp/expand.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "provider/model.h"

enum { NESTING_MAX = 16 };

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return isdigit((unsigned char)*text) ? 0 : length;
}

/* The brace that closes one which is open before `text`, or NULL. */
static const char *closing_brace(const char *text)
{
	for (size_t depth = 1; *text; text++) {
		depth += *text == '{';
		if (*text == '}' && --depth == 0)
			return text;
	}
	return NULL;
}

static bool names_provider_key(const char *name)
{
	/* Any provider knows the variables of all. Kept, since that takes parsing the presets. */
	static struct model any;
	struct error unused;

	any.provider = any.provider ?: provider_find("compat", NULL, &unused);
	return !any.provider || model_key_is_in(&any, name);
}

static int expand(struct buf *out, const char *text, int depth, struct error *why);

static int substitute(struct buf *out, const char *name, const char *fallback, int depth,
		      struct error *why)
{
	bool is_key = names_provider_key(name);
	const char *value = is_key ? NULL : getenv(name);

	if (fallback && (!value || !*value))
		return expand(out, fallback, depth + 1, why);
	if (is_key)
		return error_set(why, FAULT_BAD_CONFIG,
				 "%s is a provider's key, which MCP servers are not given; "
				 "put a key for this server in a variable of another name",
				 name);
	if (!value)
		return error_set(why, FAULT_BAD_CONFIG,
				 "%s is not set; set it, or write ${%s:-DEFAULT}", name, name);
	buf_puts(out, value);
	return 0;
}

static int expand(struct buf *out, const char *text, int depth, struct error *why)
{
	if (depth > NESTING_MAX)
		return error_set(why, FAULT_BAD_CONFIG, "defaults nest more than %d deep",
				 NESTING_MAX);
	for (const char *start; (start = strstr(text, "${"));) {
		const char *at = text_after(start, "${env:") ?: start + 2;
		AUTO_FREE char *name = xstrndup(at, name_length(at));
		const char *rest = at + strlen(name), *given = text_after(rest, ":-");

		if (start > text && start[-1] == '$') {
			buf_append(out, text, (size_t)(start - text));
			text = start + 1;
			continue;
		}
		if (!*name || (!given && *rest != '}')) {
			buf_append(out, text, (size_t)(rest - text));
			text = rest;
			continue;
		}
		const char *end = closing_brace(rest);

		if (!end)
			return error_set(why, FAULT_BAD_CONFIG, "${%s:- lacks its closing brace",
					 name);
		AUTO_FREE char *fallback = given ? xstrndup(given, (size_t)(end - given)) : NULL;

		buf_append(out, text, (size_t)(start - text));
		if (substitute(out, name, fallback, depth, why) < 0)
			return -1;
		text = end + 1;
	}
	buf_puts(out, text);
	return 0;
}

int expand_variables(struct buf *out, const char *text, struct error *why)
{
	return expand(out, text, 0, why);
}
