/* The first line chooses an API, and each other is an event of its stream. A reply that is taken
 * as whole must be one that can be stored, and sent back. */
#include "provider/failure.h"
#include "provider/reply_events.h"
#include "requests.h"

static bool decode(const struct model *model, struct span rest, struct reply *reply)
{
	struct error why;

	for (struct span line; !reply->closed && next_line(&rest, &line);) {
		AUTO_JSON cJSON *event = json_parse(line.bytes, line.length, JSON_FRAGMENTS, &why);
		const cJSON *error =
			event ? model->provider->api->decode(model, reply, event) : NULL;

		if (error) {
			AUTO_FREE char *text = json_print(error);

			failure_explain(200, text, "", &why);
			return false;
		}
	}
	reply_complete(reply, 1);
	model->provider->api->finish(reply);
	if (reply->state)
		json_add_string(reply->state, "provider", model->provider->name);
	return reply->stop == STOP_DONE;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	AUTO(conversation_release) struct conversation conversation = { 0 };
	AUTO_REPLY struct reply reply = { 0 };
	struct span rest = { bytes, length }, first;
	struct error why;

	if (!next_line(&rest, &first) || !decode(model_of_api((uint8_t)*bytes), rest, &reply))
		return 0;
	AUTO_JSON cJSON *events = reply_to_events(&reply);

	while (events->child) {
		AUTO_JSON cJSON *event = cJSON_DetachItemFromArray(events, 0);

		require_writable(event);
		REQUIRE(conversation_add(&conversation, &event, &why) == 0);
	}
	require_encodable(&conversation);
	return 0;
}
