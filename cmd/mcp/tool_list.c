#include "mcp/tool_list.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "mcp/headers.h"

#define DESCRIPTION_MAX (8 * KIB)
#define SCHEMA_MAX (128 * KIB)
/* What "mcp__", "__" and "_01234567" leave of a name. */
#define PARTS_MAX ((size_t)TOOL_NAME_MAX - 16)
/* A server's name keeps this much, so that a rule for all of its tools still matches. */
#define SERVER_SHARE ((size_t)40)

static int check_tool(const struct mcp_server *server, const cJSON *tool, struct error *why)
{
	const cJSON *schema = json_get(tool, "inputSchema"), *type = json_get(schema, "type");
	AUTO_FREE char *printed = schema ? json_print(schema) : NULL;

	if (!*json_get_string_or(tool, "name", ""))
		return error_set(why, FAULT_BAD_INPUT, "it has no name");
	if (type && !text_equal(json_string(type), "object"))
		return error_set(why, FAULT_BAD_INPUT, "its arguments are not an object");
	if (printed && strlen(printed) > SCHEMA_MAX)
		return error_set(why, FAULT_BAD_INPUT, "its schema is larger than %zu KiB",
				 SCHEMA_MAX / KIB);
	if (json_member_is(json_get(tool, "execution"), "taskSupport", "required"))
		return error_set(why, FAULT_BAD_INPUT, "it runs only as an MCP task");
	if (server->config->url && !server->needs_handshake)
		return headers_check_schema(schema, why);
	return 0;
}

static void append_portable(struct buf *out, const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		if ((*at & 0xC0) != 0x80)
			buf_putc(out, isalnum(*at) || *at == '-' ? (char)*at : '_');
}

/* FNV-1a. Names are in users' rules and recordings, so this must never change. */
static uint32_t fnv1a(uint32_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * 16777619U;
	while (*text++);
	return hash;
}

const struct mcp_tool *tool_list_find(const struct mcp_tool_list *tool_list, const char *name)
{
	return table_get(&tool_list->by_name, name);
}

static const char *own_name(const struct mcp_tool *listed)
{
	return json_get_string(listed->tool, "name");
}

/* Returns false if the name is too long or belongs to another tool. A tool that its server lists
 * twice counts as a success, and the repeat stays without a name. */
static bool claim(struct mcp_tool_list *tool_list, struct mcp_tool *listed, const char *name)
{
	if (strlen(name) > TOOL_NAME_MAX)
		return false;
	const struct mcp_tool *owner = tool_list_find(tool_list, name);

	if (owner)
		return owner->server == listed->server &&
		       text_equal(own_name(owner), own_name(listed));
	snprintf(listed->name, sizeof listed->name, "%s", name);
	table_put(&tool_list->by_name, listed->name, listed);
	return true;
}

static void give_name(struct mcp_tool_list *tool_list, struct mcp_tool *listed, bool only_if_exact)
{
	const char *server_name = listed->server->config->name;
	AUTO_BUF struct buf server = { 0 }, tool = { 0 };
	uint32_t hash = fnv1a(fnv1a(2166136261U, server_name), own_name(listed));

	append_portable(&server, server_name);
	append_portable(&tool, own_name(listed));
	if (only_if_exact && (!text_equal(buf_text(&server), server_name) ||
			      !text_equal(buf_text(&tool), own_name(listed))))
		return;
	AUTO_FREE char *name = xasprintf("mcp__%s__%s", buf_text(&server), buf_text(&tool));

	buf_truncate(&server, MAX(SERVER_SHARE, PARTS_MAX - MIN(tool.length, PARTS_MAX)));
	buf_truncate(&tool, PARTS_MAX - server.length);
	while (!claim(tool_list, listed, name) && !only_if_exact) {
		free(name);
		name = xasprintf("mcp__%s__%s_%08" PRIx32, buf_text(&server), buf_text(&tool),
				 hash++);
	}
}

static bool names_tool(const char *pattern, const cJSON *tool)
{
	const char *name = json_get_string_or(tool, "name", "");

	return text_equal(pattern, name) || fnmatch(pattern, name, 0) == 0;
}

static bool is_among(const struct strings *patterns, const cJSON *tool)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (names_tool(patterns->items[i], tool))
			return true;
	return false;
}

static bool is_enabled(const struct server_config *config, const cJSON *tool)
{
	return (!config->has_enabled_tools || is_among(&config->enabled_tools, tool)) &&
	       !is_among(&config->disabled_tools, tool);
}

/* After a typo, a tool that was meant to be left out is still offered. */
static void warn_of_unknown(const struct mcp_server *server, const struct strings *patterns)
{
	for (size_t i = 0; i < patterns->count; i++) {
		const cJSON *tool = json_first(server->tools);

		while (tool && !names_tool(patterns->items[i], tool))
			tool = tool->next;
		if (!tool)
			log_warn("the MCP server %s has no tool '%s' to enable or disable",
				 server->config->name, patterns->items[i]);
	}
}

static void add_tools(struct mcp_tool_list *tool_list, struct mcp_server *server)
{
	struct error why;

	warn_of_unknown(server, &server->config->enabled_tools);
	warn_of_unknown(server, &server->config->disabled_tools);
	JSON_EACH(tool, server->tools) {
		if (!is_enabled(server->config, tool))
			continue;
		if (check_tool(server, tool, &why) == 0) {
			*PUSH(tool_list->tools, tool_list->count) =
				(struct mcp_tool){ .server = server, .tool = tool };
			continue;
		}
		AUTO_FREE char *name =
			mcp_config_quote(server->config, json_get_string_or(tool, "name", ""));

		log_warn("leaving out the tool '%s' of the MCP server %s: %s", name,
			 server->config->name, why.text);
	}
}

void tool_list_build(struct mcp_tool_list *tool_list, struct mcp_server *servers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (servers[i].is_listed)
			add_tools(tool_list, &servers[i]);
	/* Exact names are given first, so that no other tool takes a name that a rule allows. */
	for (size_t i = 0; i < tool_list->count; i++)
		give_name(tool_list, &tool_list->tools[i], true);
	for (size_t i = 0; i < tool_list->count; i++)
		if (!tool_list->tools[i].name[0])
			give_name(tool_list, &tool_list->tools[i], false);
}

void tool_list_release(struct mcp_tool_list *tool_list)
{
	table_release(&tool_list->by_name);
	free(tool_list->tools);
}

static void mask_and_cut(struct buf *text, const struct mcp_server *server)
{
	mcp_config_mask(text, server->config, false);
	if (text->length > DESCRIPTION_MAX) {
		buf_truncate(text, text_floor(text->data, DESCRIPTION_MAX));
		buf_puts(text, "...");
	}
}

char *tool_list_instructions(const struct mcp_tool_list *tool_list, const struct mcp_server *server)
{
	struct buf text = { 0 };
	size_t i = 0;

	while (i < tool_list->count && tool_list->tools[i].server != server)
		i++;
	if (i == tool_list->count || text_is_blank(server->instructions))
		return NULL;
	buf_puts(&text, server->instructions);
	checkout_secrets_mask(server->secrets, &text);
	mask_and_cut(&text, server);
	return buf_detach(&text);
}

static void describe(cJSON *entry, const struct mcp_tool *listed)
{
	const cJSON *schema = json_get(listed->tool, "inputSchema");
	const char *title = json_get_string_or(listed->tool, "title", "");
	struct buf description = { 0 };

	buf_puts(&description, json_get_string_or(listed->tool, "description", title));
	mask_and_cut(&description, listed->server);
	json_add_string(entry, "name", listed->name);
	json_add_buf(entry, "description", &description);
	cJSON *parameters = cJSON_IsObject(schema) ? json_add_copy(entry, "parameters", schema) :
						     json_add_object(entry, "parameters");

	if (!json_get(parameters, "type"))
		json_add_string(parameters, "type", "object");
	/* OpenAI refuses the whole request over an object schema without properties. */
	if (!json_get(parameters, "properties"))
		json_add_object(parameters, "properties");
}

cJSON *tool_list_describe(const struct mcp_tool_list *tool_list)
{
	cJSON *tools = cJSON_CreateArray();

	for (size_t i = 0; i < tool_list->count; i++)
		if (tool_list->tools[i].name[0])
			describe(json_add_object(tools, NULL), &tool_list->tools[i]);
	return tools;
}
