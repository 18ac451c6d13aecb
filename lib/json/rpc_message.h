/* JSON-RPC 2.0 messages, whatever carries them. */
#pragma once

#include "json/json.h"

#define RPC_MESSAGE_MAX (32 * MIB)

enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_INTERNAL_ERROR = -32603,
};

enum rpc_kind { RPC_INVALID, RPC_REQUEST, RPC_NOTIFICATION, RPC_RESULT, RPC_ERROR };

/* Goes by the members alone: `jsonrpc` is not checked, and a null `error` is none. */
enum rpc_kind rpc_kind(const cJSON *message);
/* Whether this is the response to our request. A peer's word that it could not read a message has
 * no id, and is taken to be. */
bool rpc_answers(const cJSON *message, int64_t id);
/* Appends the message in a text, or each one of a batch, to an array. */
int rpc_parse(cJSON *messages, const char *text, size_t length, struct error *why);
/* Of a text that cannot be parsed, the id and method if they come before `params`, so that the
 * sender can be told which request failed; else NULL. */
cJSON *rpc_salvage(const char *text, size_t length);

/* These take `params` or `result` over. `params` may be NULL. */
cJSON *rpc_request(int64_t id, const char *method, cJSON *params);
cJSON *rpc_notification(const char *method, cJSON *params);
cJSON *rpc_result(const cJSON *request, cJSON *result);
/* The request is NULL if it could not be read. */
cJSON *rpc_error(const cJSON *request, int code, const char *message);
