/* todo: the model's plan. It keeps no state: the latest call, and its event, is the list. */
#include "base/text.h"
#include "common/tool.h"

static int todo(struct tool *tool, struct error *why)
{
	AUTO_JSON cJSON *event = tool_event("todo", NULL);
	cJSON *items = json_add_array(event, "items");
	const char *next = NULL;
	int completed = 0;

	(void)why;
	JSON_EACH(given, json_get(tool->arguments, "items")) {
		const char *text = json_get_string(given, "text");
		const char *status = json_get_string(given, "status");
		cJSON *item = json_add_object(items, NULL);

		json_add_string(item, "text", text);
		json_add_string(item, "status", status);
		if (text_equal(status, "completed"))
			completed++;
		else if (!next)
			next = text;
	}
	tool_emit(tool, event);
	buf_printf(&tool->reply, "%d of %d completed%s", completed, cJSON_GetArraySize(items),
		   next ? "; first of the rest: " : "");
	json_unpack(&tool->reply, next ?: "");
	return 0;
}

TOOL_PLUGIN(todo);
