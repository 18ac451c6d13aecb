#include "acp/calls.h"

#include <stdlib.h>

#include "acp/blocks.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "client/old_file.h"
#include "ui/phrase.h"

#define TITLE_MAX ((size_t)200)
#define OLD_TEXT_MAX MIB

static const struct tool_style {
	const char *name, *kind;
	const char *verb; /* before its subject in the title */
} tools[] = {
	{ "read_file", "read", "Read " },      { "diff", "read", "Diff " },
	{ "skill", "read", "Load skill " },    { "write_file", "edit", "Write " },
	{ "edit_file", "edit", "Edit " },      { "glob", "search", "Find " },
	{ "grep", "search", "Search for " },   { "run_command", "execute", "" },
	{ "shell_start", "execute", "" },      { "shell_write", "execute", "Type " },
	{ "web_fetch", "fetch", "Fetch " },    { "web_search", "fetch", "Search the web for " },
	{ "delegate", "think", "Delegate: " },
};

static const struct tool_style *find_tool(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if (text_equal(name, tools[i].name))
			return &tools[i];
	return NULL;
}

static void add_title(cJSON *call, const cJSON *event, const struct tool_style *tool)
{
	const cJSON *arguments = json_get(event, "arguments");
	const char *words =
		json_get_string(arguments, "task") ?: json_get_string(arguments, "name");
	AUTO_BUF struct buf text = { 0 }, title = { 0 };

	buf_puts(&text, tool ? tool->verb : "");
	if (tool && words && !text_equal(tool->kind, "execute") && !json_get(arguments, "path"))
		buf_puts(&text, words);
	else if (tool)
		phrase_subject(&text, event);
	if (text_is_blank(text.data))
		buf_puts(&text, json_get_string_or(event, "name", "?"));
	text_append_visible(&title, text.data, text_floor(text.data, MIN(text.length, TITLE_MAX)),
			    TEXT_ONE_LINE);
	buf_puts(&title, text.length > TITLE_MAX ? "…" : "");
	json_add_buf(call, "title", &title);
}

static cJSON *list_in(cJSON *call, const char *key)
{
	return (cJSON *)json_get(call, key) ?: json_add_array(call, key);
}

static void add_block(cJSON *call, cJSON *block)
{
	cJSON *item = json_add_object(list_in(call, "content"), NULL);

	json_add_string(item, "type", "content");
	json_add(item, "content", block);
}

void call_add_location(cJSON *call, const char *path, const char *workspace)
{
	AUTO_FREE char *absolute = block_absolute_path(path, workspace);
	cJSON *locations = list_in(call, "locations");

	JSON_EACH(known, locations)
		if (json_member_is(known, "path", absolute))
			return;
	json_add_string(json_add_object(locations, NULL), "path", absolute);
}

static void add_diff(cJSON *call, const cJSON *arguments, const cJSON *location)
{
	bool replaces_all = json_member_is(call, "name", "write_file");
	const char *new_text = json_get_string(arguments, replaces_all ? "content" : "new");

	if (!new_text)
		return;
	cJSON *diff = json_add_object(list_in(call, "content"), NULL);

	json_add_string(diff, "type", "diff");
	json_add_copy(diff, "path", json_get(location, "path"));
	json_add_string(diff, "oldText", replaces_all ? NULL : json_get_string(arguments, "old"));
	json_add_string(diff, "newText", new_text);
}

cJSON *call_describe(const cJSON *event, const char *workspace)
{
	const cJSON *arguments = json_get(event, "arguments");
	const struct tool_style *tool = find_tool(json_get_string(event, "name"));
	const char *path = json_get_string(arguments, "path");
	int64_t line = json_get_integer(arguments, "offset", 0);
	cJSON *call = cJSON_CreateObject();

	add_title(call, event, tool);
	json_add_string(call, "name", json_get_string(event, "name"));
	json_add_string(call, "kind", tool ? tool->kind : "other");
	json_add_copy(call, "rawInput", arguments);
	if (!tool || !path)
		return call;
	call_add_location(call, path, workspace);
	cJSON *location = list_in(call, "locations")->child;

	if (line > 0 && line <= UINT32_MAX)
		json_add_integer(location, "line", line);
	if (text_equal(tool->kind, "edit"))
		add_diff(call, arguments, location);
	return call;
}

static bool is_of_kind(const cJSON *call, const char *kind)
{
	return json_member_is(call, "kind", kind);
}

bool call_is_read_only(const cJSON *call)
{
	return is_of_kind(call, "read") || is_of_kind(call, "search");
}

static cJSON *find_diff(const cJSON *call)
{
	const cJSON *first = json_first(json_get(call, "content"));

	return json_get(first, "newText") ? (cJSON *)first : NULL;
}

static cJSON *read_old_text(const char *path, const char *workspace)
{
	AUTO_BUF struct buf text = { 0 };

	if (old_file_read(workspace, path, &text) != OLD_FILE_READ || text.length > OLD_TEXT_MAX)
		return NULL;
	return json_from_bytes(buf_text(&text), text.length);
}

void call_add_details(cJSON *call, const char *workspace, bool may_read)
{
	const cJSON *arguments = json_get(call, "rawInput");
	const char *command =
		is_of_kind(call, "execute") ? json_get_string(arguments, "command") : NULL;
	cJSON *diff = find_diff(call);

	if (diff && may_read && !json_get(diff, "oldText"))
		json_add(diff, "oldText", read_old_text(json_get_string(diff, "path"), workspace));
	if (diff || !json_first(arguments) || text_equal(command, json_get_string(call, "title")))
		return;
	AUTO_FREE char *details = command ? xstrdup(command) : json_print(arguments);
	AUTO_BUF struct buf visible = { 0 };

	text_append_visible(&visible, details, strlen(details), TEXT_LINES);
	add_block(call, block_verbatim(buf_text(&visible)));
}

void call_add_outcome(cJSON *call, const cJSON *content, bool succeeded)
{
	AUTO_JSON cJSON *blocks = blocks_from_content(content, "");

	if (!succeeded || !find_diff(call))
		json_remove(call, "content");
	list_in(call, "content");
	JSON_EACH(block, blocks) {
		const char *text = json_get_string(block, "text");
		bool is_prose = is_of_kind(call, "think");

		add_block(call,
			  text && !is_prose ? block_verbatim(text) : cJSON_Duplicate(block, true));
	}
}
