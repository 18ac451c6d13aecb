#include "mcp/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/url.h"
#include "mcp/expand.h"
#include "mcp/headers.h"
#include "proc/environment.h"
#include "secret/secret.h"

#define CONFIG_MAX MIB
#define START_MS (30 * SECOND_MS)
#define QUOTE_MAX ((size_t)300)

#define refuse(why, ...) error_set(why, FAULT_BAD_CONFIG, __VA_ARGS__)

/* People write null for "none". */
static const cJSON *field(const cJSON *entry, const char *key)
{
	const cJSON *value = json_get(entry, key);

	return cJSON_IsNull(value) ? NULL : value;
}

/* A port or a switch is often written without quotes. The caller frees it. */
static char *read_text(const cJSON *value, const char *place, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	const char *written = json_string(value);

	if (json_is_number(value) || cJSON_IsBool(value))
		return json_print(value);
	if (!written || json_has_nul(written))
		refuse(why, "must be a string%s", written ? " without NUL" : "");
	else if (expand_variables(&text, written, why) == 0)
		return buf_detach(&text);
	error_prefix(why, "\"%s\"", place);
	return NULL;
}

/* The token is also noted without the "Bearer" before it. */
static void note_value(struct strings *list, const char *value)
{
	const char *space = strrchr(value, ' ');

	strings_add(list, space ? space + 1 : value);
}

static void note_if_credential(struct server_config *server, const char *name, const char *value)
{
	if (name_suggests_secret(name) && *value != '/')
		note_value(&server->credentials, value);
}

/* As in the official SDKs, which also leave out a value that defines a shell function. */
static bool is_inherited(const void *unused, const char *variable)
{
	(void)unused;
	return environment_is_listed("HOME LOGNAME PATH SHELL TERM USER", variable) &&
	       !text_after(variable + strcspn(variable, "="), "=()");
}

static int read_environment(struct server_config *server, const cJSON *given, struct error *why)
{
	if (given && !cJSON_IsObject(given))
		return refuse(why, "\"env\" must be an object, as in {\"NAME\": \"value\"}");
	environment_inherit_if(&server->environment, is_inherited, NULL);
	JSON_EACH(variable, given) {
		const char *name = variable->string;

		if (!*name || strchr(name, '=') || json_has_nul(name))
			return refuse(why, "a name in \"env\" is empty or holds = or NUL");
		AUTO_FREE char *value = read_text(variable, name, why);

		if (!value)
			return -1;
		environment_set(&server->environment, name, value);
		note_if_credential(server, name, value);
	}
	return 0;
}

static int add_argument(struct server_config *server, const cJSON *value, const char *place,
			struct error *why)
{
	AUTO_FREE char *argument = read_text(value, place, why);

	if (argument)
		strings_add(&server->argv, argument);
	return argument ? 0 : -1;
}

static int read_local(struct server_config *server, const cJSON *entry, const char *workspace,
		      struct error *why)
{
	const cJSON *arguments = field(entry, "args"), *cwd = field(entry, "cwd");

	if (add_argument(server, field(entry, "command"), "command", why) < 0)
		return -1;
	if (!*server->argv.items[0])
		return refuse(why, "\"command\" is empty");
	if (arguments && !cJSON_IsArray(arguments))
		return refuse(why, "\"args\" must be a list of strings");
	JSON_EACH(argument, arguments)
		if (add_argument(server, argument, "args", why) < 0)
			return -1;
	AUTO_FREE char *dir = cwd ? read_text(cwd, "cwd", why) : xstrdup(workspace);

	if (!dir)
		return -1;
	server->dir = path_join(workspace, dir);
	return read_environment(server, field(entry, "env"), why);
}

static bool is_our_header(const char *name)
{
	static const char *const ours[] = { "Accept",	      "Content-Type",
					    "Content-Length", "Last-Event-ID",
					    "Mcp-Session-Id", "MCP-Protocol-Version" };

	for (size_t i = 0; i < COUNT_OF(ours); i++)
		if (strcasecmp(name, ours[i]) == 0)
			return true;
	return false;
}

/* A secret pasted into CI often brings a line end with it. */
static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length > 0 && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t\r\n");
}

static int add_header(struct server_config *server, const cJSON *header, struct error *why)
{
	const char *name = header->string;

	if (!headers_name_is_valid(name))
		return refuse(why, "a name in \"headers\" holds a character that none may; "
				   "write {\"Name\": \"value\"}");
	AUTO_FREE char *text = read_text(header, name, why);

	if (!text)
		return -1;
	const char *value = trim(text);

	for (const char *at = value; *at; at++)
		if (iscntrl((unsigned char)*at) && *at != '\t')
			return refuse(why, "the header %s holds a line break or control character",
				      name);
	if (is_our_header(name))
		return 0;
	strings_addf(&server->headers, "%s%s%s", name, *value ? ": " : ";", value);
	strings_add(&server->header_values, value);
	note_value(&server->header_values, value);
	note_if_credential(server, name, value);
	return 0;
}

static int read_remote(struct server_config *server, const cJSON *entry, struct error *why)
{
	const cJSON *headers = field(entry, "headers");
	AUTO_FREE char *url = read_text(field(entry, "url"), "url", why);

	if (!url)
		return -1;
	server->url = xstrdup(trim(url));
	AUTO_URL struct url parsed = { 0 };

	if (!url_parse(&parsed, server->url) || !url_is_http(&parsed))
		return refuse(why,
			      "\"url\" must start with http:// or https://, and be a valid URL");
	if (headers && !cJSON_IsObject(headers))
		return refuse(why, "\"headers\" must be an object, as in {\"Name\": \"value\"}");
	JSON_EACH(header, headers)
		if (add_header(server, header, why) < 0)
			return -1;
	return 0;
}

static int read_transport(struct server_config *server, const cJSON *entry, struct error *why)
{
	static const struct {
		const char *name;
		enum transport_kind transport;
	} types[] = {
		{ "stdio", TRANSPORT_STDIO },
		{ "sse", TRANSPORT_SSE },
		{ "http", TRANSPORT_HTTP },
		{ "streamable-http", TRANSPORT_HTTP },
		{ "streamable_http", TRANSPORT_HTTP },
		{ "streamableHttp", TRANSPORT_HTTP },
	};
	const cJSON *type = field(entry, "type");
	bool has_url = field(entry, "url"), has_command = field(entry, "command");

	if (!type && has_url == has_command)
		return refuse(why, "it needs either \"command\" or \"url\"");
	server->transport = has_url ? TRANSPORT_HTTP_OR_SSE : TRANSPORT_STDIO;
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if (!text_equal(json_string(type), types[i].name))
			continue;
		server->transport = types[i].transport;
		return 0;
	}
	return type ? refuse(why, "\"type\" must be stdio, http or sse") : 0;
}

static int read_server(struct server_config *server, const cJSON *entry, const char *workspace,
		       struct error *why)
{
	const cJSON *timeout = field(entry, "start_timeout");
	const cJSON *elicitation = field(entry, "elicitation");

	if (!cJSON_IsObject(entry))
		return refuse(why, "it must be an object with \"command\" or \"url\"");
	if (field(entry, "disabled") && !cJSON_IsBool(field(entry, "disabled")))
		return refuse(why, "\"disabled\" must be true or false, without quotes");
	server->start_ms = timeout ? duration_parse(json_string(timeout) ?: "") : START_MS;
	if (server->start_ms <= 0)
		return refuse(why, "\"start_timeout\" must be a duration, such as \"45s\"");
	server->accepts_defaults = text_equal(json_string(elicitation), "defaults");
	if (elicitation && !server->accepts_defaults &&
	    !text_equal(json_string(elicitation), "decline"))
		return refuse(why, "\"elicitation\" must be decline or defaults");
	if (read_transport(server, entry, why) < 0)
		return -1;
	return server->transport == TRANSPORT_STDIO ? read_local(server, entry, workspace, why) :
						      read_remote(server, entry, why);
}

/* The file's `mcpServers`. */
static cJSON *load_entries(const char *path, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	if (file_read_text(path, &text, CONFIG_MAX, why) < 0)
		return NULL;
	AUTO_JSON cJSON *file = json_parse(buf_text(&text), text.length, JSON_STRICT, why);
	const cJSON *entries = json_get(file, "mcpServers");

	if (file && !cJSON_IsObject(entries))
		refuse(why, "expected {\"mcpServers\": {\"NAME\": {\"command\": ...}}}");
	else if (cJSON_GetArraySize(entries) > SERVERS_MAX)
		refuse(why, "more than the limit of %d servers", SERVERS_MAX);
	else if (file)
		return json_take(file, "mcpServers");
	error_recast(why, FAULT_BAD_CONFIG);
	error_prefix(why, "%s", file_label(path));
	return NULL;
}

static bool is_replaced(const char *name, const cJSON *later_files)
{
	for (; later_files; later_files = later_files->next)
		if (json_get(later_files, name))
			return true;
	return false;
}

int mcp_config_load(struct mcp_config *config, const struct strings *files, const char *workspace,
		    struct error *why)
{
	AUTO_JSON cJSON *all = cJSON_CreateArray();
	char *const *path = files->items;

	for (size_t i = 0; i < files->count; i++)
		if (!json_add(all, NULL, load_entries(files->items[i], why)))
			return -1;
	JSON_EACH(entries, all) {
		JSON_EACH(entry, entries) {
			if (json_get_bool(entry, "disabled") ||
			    is_replaced(entry->string, entries->next))
				continue;
			if (config->count == SERVERS_MAX)
				return refuse(why, "more than the limit of %d MCP servers",
					      SERVERS_MAX);
			struct server_config *server = PUSH(config->servers, config->count);

			server->name = xstrdup(entry->string);
			if (read_server(server, entry, workspace, why) < 0)
				return error_prefix(why, "%s: the server %s", file_label(*path),
						    server->name);
		}
		path++;
	}
	return 0;
}

void mcp_config_release(struct mcp_config *config)
{
	for (size_t i = 0; i < config->count; i++) {
		struct server_config *server = &config->servers[i];

		free(server->name);
		free(server->dir);
		free(server->url);
		strings_release(&server->argv);
		strings_release(&server->environment);
		strings_release(&server->headers);
		strings_release(&server->credentials);
		strings_release(&server->header_values);
	}
	free(config->servers);
}

void mcp_config_mask(struct buf *text, const struct server_config *server, bool is_error)
{
	AUTO_STRINGS struct strings keys = { 0 };

	if (is_error)
		strings_add_all(&keys, &server->header_values);
	secret_add_real(&keys, &server->credentials);
	secret_mask(&keys, text, 0);
}

char *mcp_config_quote(const struct server_config *server, const char *text)
{
	AUTO_BUF struct buf quote = { 0 };

	buf_puts(&quote, text);
	mcp_config_mask(&quote, server, true);
	if (quote.length > QUOTE_MAX) {
		buf_truncate(&quote, text_floor(quote.data, QUOTE_MAX));
		buf_puts(&quote, "...");
	}
	return xstrdup(trim(quote.data));
}
