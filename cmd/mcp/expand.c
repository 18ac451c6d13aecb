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

bool expand_is_provider_key(const char *variable)
{
	/* Any provider knows the variables of all. Kept, since that takes parsing the presets. */
	static struct model any;
	struct error unused;

	any.provider = any.provider ?: provider_find("compat", NULL, &unused);
	return !any.provider || model_key_is_in(&any, variable);
}

struct expansion {
	struct buf *out;
	const char *workspace;
	struct strings *used;
	struct error *why;
};

/* The value of a variable that VS Code, Cursor or Claude Code defines, or NULL. */
static const char *predefined_value(const char *name, const char *workspace)
{
	const char *const variables[][2] = {
		{ "workspaceFolder", workspace },
		{ "workspaceRoot", workspace },
		{ "CLAUDE_PROJECT_DIR", workspace },
		{ "cwd", workspace },
		{ "workspaceFolderBasename", basename(workspace) },
		{ "userHome", getenv("HOME") },
		{ "pathSeparator", "/" },
		{ "/", "/" },
	};

	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (text_equal(name, variables[i][0]))
			return variables[i][1];
	return NULL;
}

/* `text` follows a "${". */
static int refuse_editor_variable(const char *text, struct error *why)
{
	static const char *const prefixes[] = { "input:", "command:", "config:", "workspaceFolder:",
						"user_config." };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		const char *id = text_after(text, prefixes[i]);

		if (id && *id != '-')
			return error_set(why, FAULT_BAD_CONFIG,
					 "${%.*s} is not supported, since only an editor can fill "
					 "it in; write ${env:NAME}, and set that variable",
					 (int)strcspn(text, "}"), text);
	}
	return 0;
}

static int expand(const struct expansion *expansion, const char *text, int depth);

static int substitute(const struct expansion *expansion, const char *name, const char *fallback,
		      int depth)
{
	struct error *why = expansion->why;
	const char *value = predefined_value(name, expansion->workspace);
	bool is_key = !value && expand_is_provider_key(name);

	if (!value && !is_key && (value = getenv(name)))
		strings_addf(expansion->used, "%s=%s", name, value);
	if (fallback && (!value || !*value))
		return expand(expansion, fallback, depth + 1);
	if (is_key)
		return error_set(why, FAULT_BAD_CONFIG,
				 "%s is a provider's key, which MCP servers are not given; "
				 "put a key for this server in a variable of another name",
				 name);
	if (!value)
		return error_set(why, FAULT_BAD_CONFIG,
				 "%s is not set; set it, or write ${%s:-DEFAULT}", name, name);
	buf_puts(expansion->out, value);
	return 0;
}

static int expand(const struct expansion *expansion, const char *text, int depth)
{
	struct buf *out = expansion->out;
	struct error *why = expansion->why;

	if (depth > NESTING_MAX)
		return error_set(why, FAULT_BAD_CONFIG, "defaults nest more than %d deep",
				 NESTING_MAX);
	for (const char *start; (start = strstr(text, "${"));) {
		const char *at = text_after(start, "${env:") ?: start + 2;
		AUTO_FREE char *name = xstrndup(at, text_after(at, "/}") ? 1 : name_length(at));
		const char *rest = at + strlen(name), *given = text_after(rest, ":-");

		if (start > text && start[-1] == '$') {
			buf_append(out, text, (size_t)(start - text));
			text = start + 1;
			continue;
		}
		if (refuse_editor_variable(start + 2, why) < 0)
			return -1;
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
		if (substitute(expansion, name, fallback, depth) < 0)
			return -1;
		text = end + 1;
	}
	buf_puts(out, text);
	return 0;
}

int expand_variables(struct buf *out, const char *text, const char *workspace, struct strings *used,
		     struct error *why)
{
	return expand(&(struct expansion){ out, workspace, used, why }, text, 0);
}
