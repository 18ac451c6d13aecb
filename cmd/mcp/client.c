/* What we are to a server: a client that nobody sits at. */
#include "base/text.h"
#include "mcp/server.h"

cJSON *client_info(void)
{
	cJSON *info = cJSON_CreateObject();

	json_add_string(info, "name", "agentpipe");
	json_add_string(info, "version", VERSION);
	return info;
}

/* No roots: some servers let them replace the directories that the user allowed. */
cJSON *client_capabilities(const struct server_config *config)
{
	cJSON *capabilities = cJSON_CreateObject();

	if (config->accepts_defaults)
		json_add_object(json_add_object(capabilities, "elicitation"), "form");
	return capabilities;
}

/* NULL if the defaults do not fill the form. */
static cJSON *fill_form(const cJSON *schema)
{
	const cJSON *fields = json_get(schema, "properties");
	AUTO_JSON cJSON *content = cJSON_CreateObject();

	if (!cJSON_IsObject(fields))
		return NULL;
	JSON_EACH(field, fields)
		json_add_copy(content, field->string, json_get(field, "default"));
	JSON_EACH(name, json_get(schema, "required"))
		if (!json_get(content, json_string(name) ?: ""))
			return NULL;
	return TAKE(content);
}

/* A form often asks for consent, so by default none is accepted. */
static cJSON *answer_form(const struct server_config *config, const cJSON *params)
{
	cJSON *result = cJSON_CreateObject();
	cJSON *content =
		config->accepts_defaults ? fill_form(json_get(params, "requestedSchema")) : NULL;

	json_add_string(result, "action", content ? "accept" : "decline");
	json_add(result, "content", content);
	return result;
}

cJSON *client_serve(const struct server_config *config, const cJSON *request)
{
	const char *method = json_get_string(request, "method");

	if (text_equal(method, "elicitation/create"))
		return answer_form(config, json_get(request, "params"));
	return text_equal(method, "ping") ? cJSON_CreateObject() : NULL;
}
