#include "json/rpc_message.h"

#include <string.h>

static const cJSON *id_of(const cJSON *message)
{
	const cJSON *id = json_get(message, "id");

	return json_is_number(id) || cJSON_IsString(id) ? id : NULL;
}

enum rpc_kind rpc_kind(const cJSON *message)
{
	const cJSON *error = json_get(message, "error");

	if (json_get_string(message, "method"))
		return id_of(message) ? RPC_REQUEST : RPC_NOTIFICATION;
	if (error && !cJSON_IsNull(error))
		return RPC_ERROR;
	return id_of(message) && json_get(message, "result") ? RPC_RESULT : RPC_INVALID;
}

bool rpc_answers(const cJSON *message, int64_t id)
{
	if (json_get(message, "method"))
		return false;
	int64_t code = json_get_integer(json_get(message, "error"), "code", 0);

	if (!id_of(message))
		return code == RPC_PARSE_ERROR || code == RPC_INVALID_REQUEST;
	return json_integer(id_of(message), ~id) == id;
}

int rpc_parse(cJSON *messages, const char *text, size_t length, struct error *why)
{
	AUTO_JSON cJSON *value = json_parse(text, length, JSON_ENVELOPE, why);

	if (!value)
		return -1;
	if (!cJSON_IsObject(cJSON_IsArray(value) ? value->child : value))
		return error_set(why, FAULT_BAD_INPUT, "a message must be a JSON object");
	if (cJSON_IsObject(value))
		json_add(messages, NULL, TAKE(value));
	while (json_first(value))
		json_add(messages, NULL, cJSON_DetachItemFromArray(value, 0));
	return 0;
}

cJSON *rpc_salvage(const char *text, size_t length)
{
	const char *params = memmem(text, MIN(length, KIB), "\"params\"", strlen("\"params\""));
	AUTO_FREE char *head =
		xasprintf("%.*s\"params\":null}", params ? (int)(params - text) : 0, text);
	struct error ignored;
	AUTO_JSON cJSON *request = json_parse(head, strlen(head), JSON_STRICT, &ignored);

	return rpc_kind(request) == RPC_REQUEST ? TAKE(request) : NULL;
}

static cJSON *new_message(void)
{
	cJSON *message = cJSON_CreateObject();

	json_add_string(message, "jsonrpc", "2.0");
	return message;
}

cJSON *rpc_request(int64_t id, const char *method, cJSON *params)
{
	cJSON *message = new_message();

	json_add_integer(message, "id", id);
	json_add_string(message, "method", method);
	json_add(message, "params", params);
	return message;
}

cJSON *rpc_notification(const char *method, cJSON *params)
{
	cJSON *message = new_message();

	json_add_string(message, "method", method);
	json_add(message, "params", params);
	return message;
}

static cJSON *new_response(const cJSON *request)
{
	cJSON *message = new_message();

	if (!json_add_copy(message, "id", id_of(request)))
		json_add(message, "id", cJSON_CreateNull());
	return message;
}

cJSON *rpc_result(const cJSON *request, cJSON *result)
{
	cJSON *message = new_response(request);

	json_add(message, "result", result);
	return message;
}

cJSON *rpc_error(const cJSON *request, int code, const char *message)
{
	cJSON *response = new_response(request), *error = json_add_object(response, "error");

	json_add_integer(error, "code", code);
	json_add_string(error, "message", message);
	return response;
}
