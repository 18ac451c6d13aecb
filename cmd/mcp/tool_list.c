#include "mcp/tool_list.h"

#include <ctype.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "mcp/headers.h"

#define DESCRIPTION_MAX (8 * KIB)
#define SCHEMA_MAX (128 * KIB)
/* What "mcp__", "__" and "_01234567" leave of a name. */
#define PARTS_MAX ((size_t)TOOL_NAME_MAX - 16)
/* Most of that, so that a rule for all tools of a server still matches. */
#define SERVER_SHARE ((size_t)40)

static int check_tool(const struct server *server, const cJSON *tool, struct error *why)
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
static uint32_t hash_text(uint32_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * 16777619U;
	while (*text++);
	return hash;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

const struct listing *directory_find(const struct directory *directory, const char *name)
{
	const struct listing *const *found = tfind(name, &directory->by_name, compare_names);

	return found ? *found : NULL;
}

static const char *own_name(const struct listing *listing)
{
	return json_get_string(listing->tool, "name");
}

/* Returns whether the listing is dealt with. A repeated tool is, and stays without a name. */
static bool claim(struct directory *directory, struct listing *listing, const char *name)
{
	if (strlen(name) > TOOL_NAME_MAX)
		return false;
	const struct listing *owner = directory_find(directory, name);

	if (owner)
		return owner->server == listing->server &&
		       text_equal(own_name(owner), own_name(listing));
	snprintf(listing->name, sizeof listing->name, "%s", name);
	tsearch(listing, &directory->by_name, compare_names);
	return true;
}

static void give_name(struct directory *directory, struct listing *listing, bool only_if_exact)
{
	const char *server_name = listing->server->config->name;
	AUTO_BUF struct buf server = { 0 }, tool = { 0 };
	uint32_t hash = hash_text(hash_text(2166136261U, server_name), own_name(listing));

	append_portable(&server, server_name);
	append_portable(&tool, own_name(listing));
	if (only_if_exact && (!text_equal(buf_text(&server), server_name) ||
			      !text_equal(buf_text(&tool), own_name(listing))))
		return;
	AUTO_FREE char *name = xasprintf("mcp__%s__%s", buf_text(&server), buf_text(&tool));

	buf_truncate(&server, MAX(SERVER_SHARE, PARTS_MAX - MIN(tool.length, PARTS_MAX)));
	buf_truncate(&tool, PARTS_MAX - server.length);
	while (!claim(directory, listing, name) && !only_if_exact) {
		free(name);
		name = xasprintf("mcp__%s__%s_%08" PRIx32, buf_text(&server), buf_text(&tool),
				 hash++);
	}
}

static void add_tools(struct directory *directory, struct server *server)
{
	struct error why;

	JSON_EACH(tool, server->tools) {
		if (check_tool(server, tool, &why) == 0) {
			*PUSH(directory->listings, directory->count) =
				(struct listing){ .server = server, .tool = tool };
			continue;
		}
		AUTO_FREE char *name =
			quote_server(server->config, json_get_string_or(tool, "name", ""));

		log_warn("leaving out the tool '%s' of the MCP server %s: %s", name,
			 server->config->name, why.text);
	}
}

void directory_build(struct directory *directory, struct server *servers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_tools(directory, &servers[i]);
	/* A name that we had to alter never displaces one that a rule may spell out. */
	for (size_t i = 0; i < directory->count; i++)
		give_name(directory, &directory->listings[i], true);
	for (size_t i = 0; i < directory->count; i++)
		if (!directory->listings[i].name[0])
			give_name(directory, &directory->listings[i], false);
}

static void keep_node(void *listing)
{
	(void)listing;
}

void directory_release(struct directory *directory)
{
	tdestroy(directory->by_name, keep_node);
	free(directory->listings);
}

static void describe(cJSON *entry, const struct listing *listing)
{
	const cJSON *schema = json_get(listing->tool, "inputSchema");
	const char *title = json_get_string_or(listing->tool, "title", "");
	struct buf description = { 0 };

	buf_puts(&description, json_get_string_or(listing->tool, "description", title));
	mask_secrets(&description, listing->server->config, false);
	if (description.length > DESCRIPTION_MAX) {
		buf_truncate(&description, text_floor(description.data, DESCRIPTION_MAX));
		buf_puts(&description, "...");
	}
	json_add_string(entry, "name", listing->name);
	json_add_buf(entry, "description", &description);
	cJSON *parameters = cJSON_IsObject(schema) ? json_add_copy(entry, "parameters", schema) :
						     json_add_object(entry, "parameters");

	if (!json_get(parameters, "type"))
		json_add_string(parameters, "type", "object");
}

cJSON *directory_describe(const struct directory *directory)
{
	cJSON *tools = cJSON_CreateArray();

	for (size_t i = 0; i < directory->count; i++)
		if (directory->listings[i].name[0])
			describe(json_add_object(tools, NULL), &directory->listings[i]);
	return tools;
}
