#include "mcp/headers_helper.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "mcp/expand.h"
#include "proc/capture.h"
#include "proc/environment.h"

#define OUTPUT_MAX (64 * KIB)

static bool is_not_key(const void *unused, const char *variable)
{
	(void)unused;
	return !expand_is_provider_key(variable);
}

static int run_command(const struct server_config *server, struct capture *capture,
		       struct error *why)
{
	AUTO_STRINGS struct strings environment = { 0 };

	environment_inherit_if(&environment, is_not_key, NULL);
	environment_set(&environment, "PWD", "/");
	environment_set(&environment, "CLAUDE_PROJECT_DIR", server->workspace);
	environment_set(&environment, "CLAUDE_CODE_MCP_SERVER_NAME", server->name);
	environment_set(&environment, "CLAUDE_CODE_MCP_SERVER_URL", server->url);
	/* The command runs in /, because the model can change the workspace between two runs. */
	struct child child = { .argv = (char *[]){ "/bin/sh", "-c", server->headers_helper, NULL },
			       .environment = environment.items,
			       .dir = "/",
			       .out = CHILD_PIPE,
			       .err = CHILD_PIPE,
			       .is_supervised = true };

	return child_run(&child, capture, why);
}

/* A JSON object, or lines of "Name: value". NULL for anything else. */
static cJSON *parse_headers(char *text)
{
	text += strspn(text, " \t\r\n");
	if (*text == '{')
		return json_parse(text, strlen(text), JSON_STRICT, &(struct error){ 0 });
	AUTO_JSON cJSON *headers = cJSON_CreateObject();

	while (text) {
		char *value = strsep(&text, "\n");

		if (text_is_blank(value))
			continue;
		const char *name = strsep(&value, ":");

		if (!value)
			return NULL;
		json_set(headers, name, cJSON_CreateString(value));
	}
	return headers->child ? TAKE(headers) : NULL;
}

static int take_headers(struct server_config *server, char *output, struct error *why)
{
	AUTO_JSON cJSON *headers = parse_headers(output);
	bool is_valid = headers != NULL;

	JSON_EACH(header, headers)
		is_valid = is_valid && json_string(header) &&
			   mcp_config_set_header(server, header->string, json_string(header), true,
						 why) == 0;
	/* No part of the output is quoted, since any of it may be a token. */
	return is_valid ? 0 :
			  error_set(why, FAULT_AUTH_FAILED,
				    "its \"headersHelper\" must print a JSON object of strings, or "
				    "lines of Name: value");
}

int headers_helper_run(struct server_config *server, struct error *why)
{
	AUTO_CAPTURE struct capture capture = { .timeout_ms = server->start_ms, .max = OUTPUT_MAX };

	if (run_command(server, &capture, why) < 0)
		return error_recast(why, FAULT_AUTH_FAILED);
	if (capture.ending == CAPTURE_TIMED_OUT)
		return error_set(why, FAULT_AUTH_FAILED,
				 "its \"headersHelper\" did not end in %s; if it is that slow, "
				 "raise \"start_timeout\"",
				 duration_format(server->start_ms).text);
	if (capture.ending == CAPTURE_TOO_LONG)
		return error_set(why, FAULT_AUTH_FAILED,
				 "its \"headersHelper\" prints more than %zu KiB",
				 OUTPUT_MAX / KIB);
	/* A command that fails may have printed its token too, which is then masked in its stderr.
	 */
	int status = take_headers(server, capture.out.data, why);

	if (capture.status == 0)
		return status;
	AUTO_FREE char *quote = mcp_config_quote(server, capture.err.data);

	return error_set(why, FAULT_AUTH_FAILED, "its \"headersHelper\", which runs in /, %s%s%s",
			 child_ending(capture.status).text, *quote ? ": " : "", quote);
}
