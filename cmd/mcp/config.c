#include "mcp/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/url.h"
#include "mcp/env_file.h"
#include "mcp/expand.h"
#include "mcp/headers.h"
#include "policy/proxy.h"
#include "proc/environment.h"
#include "secret/parse.h"
#include "secret/secret.h"

#define START_MS (30 * SECOND_MS)
#define QUOTE_MAX ((size_t)300)
enum { VARIABLES_MAX = 1000 };

#define refuse(why, ...) error_set(why, FAULT_BAD_CONFIG, __VA_ARGS__)

/* People write null for "none". */
static const cJSON *field(const cJSON *entry, const char *key)
{
	const cJSON *value = json_get(entry, key);

	return cJSON_IsNull(value) ? NULL : value;
}

/* The first of several fields that products use for one thing. NULL ends the keys. */
static const cJSON *any_field(const cJSON *entry, const char *const *keys)
{
	while (keys[1] && !field(entry, *keys))
		keys++;
	return field(entry, *keys);
}

static void add_once(struct strings *list, const char *value)
{
	if (!strings_contain(list, value))
		strings_add(list, value);
}

static void add_credential(void *credentials, const char *prefix, const char *value)
{
	if (!*prefix)
		add_once(credentials, value);
}

/* Takes NAME=VALUE. A server may repeat its variables and arguments in a result or a log. */
static void note_secrets(struct server_config *server, const char *variable)
{
	strings_add(&server->variables, variable);
	secret_parse_variable(variable,
			      &(struct secret_sink){ add_credential, &server->credentials });
}

static int expand_text(struct server_config *server, struct buf *out, const char *text,
		       struct error *why)
{
	AUTO_STRINGS struct strings used = { 0 };
	int status = expand_variables(out, text, server->workspace, &used, why);

	for (size_t i = 0; i < used.count; i++)
		note_secrets(server, used.items[i]);
	return status;
}

/* A port or a switch is often written without quotes. The caller frees it. */
static char *read_text(struct server_config *server, const cJSON *value, const char *place,
		       struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	const char *written = json_string(value);

	if (json_is_number(value) || cJSON_IsBool(value))
		return json_print(value);
	if (!written || json_has_nul(written))
		refuse(why, "must be a string%s", written ? " without NUL" : "");
	else if (server->is_literal)
		return xstrdup(written);
	else if (expand_text(server, &text, written, why) == 0)
		return *written == '~' && !server->url ? path_with_home(text.data) :
							 buf_detach(&text);
	error_prefix(why, "\"%s\"", place);
	return NULL;
}

/* The token is also noted without the "Bearer" before it. */
static void note_value(struct strings *list, const char *value)
{
	const char *space = strrchr(value, ' ');

	add_once(list, space ? space + 1 : value);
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

static int read_env_file(struct server_config *server, const cJSON *given, const cJSON *env,
			 struct error *why)
{
	AUTO_FREE char *name = read_text(server, given, "envFile", why);
	AUTO_FREE char *path = name ? path_join(server->workspace, name) : NULL;
	AUTO_STRINGS struct strings variables = { 0 };

	if (!path)
		return -1;
	if (env_file_read(path, &variables, why) < 0) {
		error_prefix(why, "\"envFile\"");
		return error_recast(why, FAULT_BAD_CONFIG);
	}
	if (variables.count > VARIABLES_MAX)
		return refuse(why, "\"envFile\" has more than the limit of %d variables",
			      VARIABLES_MAX);
	for (size_t i = 0; i < variables.count; i++) {
		char *value = variables.items[i];

		note_secrets(server, value);
		const char *variable = strsep(&value, "=");

		if (!json_get(env, variable))
			environment_set(&server->environment, variable, value);
	}
	return 0;
}

static int read_environment(struct server_config *server, const cJSON *entry, struct error *why)
{
	const cJSON *given = field(entry, "env"), *file = field(entry, "envFile");

	if (given && !cJSON_IsObject(given))
		return refuse(why, "\"env\" must be an object, as in {\"NAME\": \"value\"}");
	environment_inherit_if(&server->environment, is_inherited, NULL);
	environment_inherit(&server->environment, PROXY_AND_CA_VARIABLES);
	upstream_list_passwords(&server->credentials);
	if (file && read_env_file(server, file, given, why) < 0)
		return -1;
	JSON_EACH(variable, given) {
		const char *name = variable->string;

		if (!*name || strchr(name, '=') || json_has_nul(name))
			return refuse(why, "a name in \"env\" is empty or holds = or NUL");
		if (cJSON_IsNull(variable))
			continue;
		AUTO_FREE char *value = read_text(server, variable, name, why);

		if (!value)
			return -1;
		environment_set(&server->environment, name, value);
		note_if_credential(server, name, value);
		AUTO_FREE char *assignment = xasprintf("%s=%s", name, value);

		note_secrets(server, assignment);
	}
	return 0;
}

/* In "--api-key=VALUE" and "--api-key VALUE" the flag serves as a variable's name, and in
 * "--header NAME:VALUE" the header does. */
static void note_secret_argument(struct server_config *server, const char *before, const char *word)
{
	bool follows_flag = *before == '-' && !strchr(before, '=');
	AUTO_FREE char *variable =
		*word == '-' ? xstrdup(word) : xasprintf("%s=%s", follows_flag ? before : "", word);
	char *value = variable + strspn(variable, "-");

	note_secrets(server, value);
	if (!text_equal(strsep(&value, "="), "header") || !value)
		return;
	const char *header = strsep(&value, ":");

	if (value)
		note_if_credential(server, header, value);
}

static int add_argument(struct server_config *server, const cJSON *value, const char *place,
			struct error *why)
{
	AUTO_FREE char *argument = read_text(server, value, place, why);

	if (argument)
		strings_add(&server->argv, argument);
	return argument ? 0 : -1;
}

static int read_local(struct server_config *server, const cJSON *entry, struct error *why)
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
	for (size_t i = 1; i < server->argv.count; i++)
		note_secret_argument(server, server->argv.items[i - 1], server->argv.items[i]);
	AUTO_FREE char *dir = cwd ? read_text(server, cwd, "cwd", why) : xstrdup(server->workspace);

	if (!dir)
		return -1;
	server->dir = path_join(server->workspace, dir);
	return read_environment(server, entry, why);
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

/* The header of that name, or a new and empty place for it. */
static char **header_place(struct strings *headers, const char *name)
{
	size_t i = 0, length = strlen(name);

	while (i < headers->count && !(strncasecmp(headers->items[i], name, length) == 0 &&
				       strchr(":;", headers->items[i][length])))
		i++;
	if (i == headers->count)
		strings_add(headers, "");
	return &headers->items[i];
}

int mcp_config_set_header(struct server_config *server, const char *name, const char *text,
			  bool is_credential, struct error *why)
{
	AUTO_FREE char *copy = xstrdup(text);
	const char *value = trim(copy);

	if (!headers_name_is_valid(name))
		return refuse(why, "a name in \"headers\" holds a character that none may; "
				   "write {\"Name\": \"value\"}");
	for (const char *at = value; *at; at++)
		if (iscntrl((unsigned char)*at) && *at != '\t')
			return refuse(why, "the header %s holds a line break or control character",
				      name);
	if (is_our_header(name))
		return 0;
	char **place = header_place(&server->headers, name);

	free(*place);
	*place = xasprintf("%s%s%s", name, *value ? ": " : ";", value);
	add_once(&server->header_values, value);
	note_value(&server->header_values, value);
	if (is_credential)
		note_value(&server->credentials, value);
	else
		note_if_credential(server, name, value);
	return 0;
}

static int add_header(struct server_config *server, const cJSON *header, struct error *why)
{
	const char *name = header->string;
	/* A bad name may hold the token, and must not be quoted. */
	AUTO_FREE char *text =
		read_text(server, header, headers_name_is_valid(name) ? name : "headers", why);

	return text ? mcp_config_set_header(server, name, text, false, why) : -1;
}

static const cJSON *url_field(const cJSON *entry)
{
	return any_field(entry, (const char *[]){ "url", "serverUrl", "httpUrl", NULL });
}

static int read_authorization(struct server_config *server, const cJSON *entry, struct error *why)
{
	const cJSON *helper = field(entry, "headersHelper");
	const cJSON *oauth = any_field(entry, (const char *[]){ "oauth", "auth", NULL });

	if (helper && (!json_string(helper) || json_has_nul(json_string(helper))))
		return refuse(why, "\"headersHelper\" must be a shell command, as one string");
	server->headers_helper = helper ? xstrdup(json_string(helper)) : NULL;
	if (cJSON_IsObject(oauth) && !helper && server->credentials.count == 0)
		return refuse(why,
			      "\"%s\" is not supported, since OAuth needs a browser; give a token "
			      "in \"headers\", or by \"headersHelper\"",
			      oauth->string);
	return 0;
}

static int read_remote(struct server_config *server, const cJSON *entry, struct error *why)
{
	const cJSON *headers = field(entry, "headers");
	AUTO_FREE char *url = read_text(server, url_field(entry), "url", why);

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
	return read_authorization(server, entry, why);
}

static int read_transport(struct server_config *server, const cJSON *entry, struct error *why)
{
	static const struct {
		const char *name;
		enum transport_kind transport;
	} types[] = {
		{ "stdio", TRANSPORT_STDIO },
		{ "local", TRANSPORT_STDIO },
		{ "sse", TRANSPORT_SSE },
		{ "http", TRANSPORT_HTTP },
		{ "streamable-http", TRANSPORT_HTTP },
		{ "streamable_http", TRANSPORT_HTTP },
		{ "streamableHttp", TRANSPORT_HTTP },
	};
	const cJSON *type = field(entry, "type");
	bool has_url = url_field(entry), has_command = field(entry, "command");

	if (!type && has_url == has_command)
		return refuse(why, "it needs either \"command\" or \"url\"");
	server->transport = has_url ? TRANSPORT_HTTP_OR_SSE : TRANSPORT_STDIO;
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if (!text_equal(json_string(type), types[i].name))
			continue;
		server->transport = types[i].transport;
		return 0;
	}
	return type ? refuse(why, "\"type\" must be stdio, http or sse, not '%.40s'",
			     json_string(type) ?: "") :
		      0;
}

static int read_tool_names(struct strings *names, const cJSON *list, struct error *why)
{
	bool is_valid = !list || cJSON_IsArray(list);

	JSON_EACH(name, list) {
		is_valid = is_valid && json_string(name);
		strings_add(names, json_string(name) ?: "");
	}
	return is_valid ? 0 : refuse(why, "\"%s\" must be a list of tools' names", list->string);
}

static int read_tool_filters(struct server_config *server, const cJSON *entry, struct error *why)
{
	const cJSON *enabled =
		any_field(entry, (const char *[]){ "enabledTools", "includeTools", "tools", NULL });

	server->has_enabled_tools = enabled != NULL;
	if (read_tool_names(&server->enabled_tools, enabled, why) < 0 ||
	    read_tool_names(&server->disabled_tools, field(entry, "disabledTools"), why) < 0)
		return -1;
	return read_tool_names(&server->disabled_tools, field(entry, "excludeTools"), why);
}

static int read_switches(struct server_config *server, const cJSON *entry, struct error *why)
{
	static const char *const switches[] = { "disabled", "enabled", "literal",
						"sandboxEnabled" };

	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (field(entry, switches[i]) && !cJSON_IsBool(field(entry, switches[i])))
			return refuse(why, "\"%s\" must be true or false, without quotes",
				      switches[i]);
	if (json_get_bool(entry, "sandboxEnabled"))
		return refuse(
			why,
			"\"sandboxEnabled\" is not supported; remove it to run the server with all your rights");
	server->is_literal = json_get_bool(entry, "literal");
	return 0;
}

static int read_server(struct server_config *server, const cJSON *entry, struct error *why)
{
	const cJSON *timeout = field(entry, "start_timeout");
	const cJSON *elicitation = field(entry, "elicitation");

	if (!cJSON_IsObject(entry))
		return refuse(why, "it must be an object with \"command\" or \"url\"");
	if (read_switches(server, entry, why) < 0 || read_tool_filters(server, entry, why) < 0)
		return -1;
	server->start_ms = timeout ? duration_parse(json_string(timeout) ?: "") : START_MS;
	if (server->start_ms <= 0)
		return refuse(why, "\"start_timeout\" must be a duration, such as \"45s\"");
	server->accepts_defaults = text_equal(json_string(elicitation), "defaults");
	if (elicitation && !server->accepts_defaults &&
	    !text_equal(json_string(elicitation), "decline"))
		return refuse(why, "\"elicitation\" must be decline or defaults");
	if (read_transport(server, entry, why) < 0)
		return -1;
	return server->transport == TRANSPORT_STDIO ? read_local(server, entry, why) :
						      read_remote(server, entry, why);
}

static bool is_disabled(const cJSON *entry)
{
	return json_get_bool(entry, "disabled") || cJSON_IsFalse(json_get(entry, "enabled"));
}

static bool is_replaced(const char *name, const cJSON *later_files)
{
	for (; later_files; later_files = later_files->next)
		if (json_get(later_files, name))
			return true;
	return false;
}

int mcp_config_load(struct mcp_config *config, const struct strings *files, const char *workspace,
		    bool keeps_going, struct error *why)
{
	AUTO_JSON cJSON *all = cJSON_CreateArray();
	char *const *path = files->items;

	for (size_t i = 0; i < files->count; i++)
		if (!json_add(all, NULL, mcp_config_read_entries(files->items[i], workspace, why)))
			return -1;
	JSON_EACH(entries, all) {
		JSON_EACH(entry, entries) {
			if (is_disabled(entry) || is_replaced(entry->string, entries->next))
				continue;
			if (config->count == SERVERS_MAX)
				return refuse(why, "more than the limit of %d MCP servers",
					      SERVERS_MAX);
			struct server_config *server = PUSH(config->servers, config->count);

			server->name = xstrdup(entry->string);
			server->workspace = workspace;
			if (read_server(server, entry, why) == 0)
				continue;
			server->failure = *why;
			if (!keeps_going)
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
		free(server->headers_helper);
		strings_release(&server->enabled_tools);
		strings_release(&server->disabled_tools);
		strings_release(&server->argv);
		strings_release(&server->environment);
		strings_release(&server->headers);
		strings_release(&server->variables);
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
