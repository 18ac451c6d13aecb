/* Whatever a JSON-RPC peer sends can be told apart, and answered in a message that it could read.
 */
#include "fuzz.h"
#include "json/rpc_message.h"

static void answer(const cJSON *message)
{
	AUTO_JSON cJSON *refusal = rpc_error(message, RPC_INVALID_REQUEST, "no");

	require_writable(refusal);
	REQUIRE(rpc_kind(refusal) == RPC_ERROR);
	if (rpc_kind(message) != RPC_REQUEST)
		return;
	AUTO_JSON cJSON *result = rpc_result(message, cJSON_CreateObject());

	REQUIRE(rpc_kind(result) == RPC_RESULT && !rpc_answers(message, 1));
	REQUIRE(cJSON_Compare(json_get(result, "id"), json_get(message, "id"), true));
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	AUTO_JSON cJSON *messages = cJSON_CreateArray();
	struct error why;

	if (rpc_parse(messages, bytes, length, &why) == 0)
		JSON_EACH(message, messages)
			answer(message);
	return 0;
}
