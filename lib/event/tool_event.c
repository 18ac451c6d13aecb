#include "base/text.h"
#include "event/event.h"

static bool is_one_of(const char *word, const char *first, const char *second, const char *third)
{
	return text_equal(word, first) || text_equal(word, second) || text_equal(word, third);
}

static bool is_todo_list(const cJSON *items)
{
	JSON_EACH(item, items)
		if (!json_get_string(item, "text") ||
		    !is_one_of(json_get_string(item, "status"), "pending", "in_progress",
			       "completed"))
			return false;
	return cJSON_IsArray(items);
}

static bool is_question_list(const cJSON *questions)
{
	JSON_EACH(question, questions) {
		const cJSON *options = json_get(question, "options");
		const cJSON *multiple = json_get(question, "multiple");

		if (text_is_blank(json_get_string_or(question, "text", "")) ||
		    (options && !cJSON_IsArray(options)) || (multiple && !cJSON_IsBool(multiple)))
			return false;
		JSON_EACH(option, options)
			if (!json_string(option))
				return false;
	}
	return cJSON_IsArray(questions) && questions->child;
}

bool tool_event_is_valid(const cJSON *event)
{
	const char *type = json_get_string(event, "type");

	if (text_equal(type, "todo"))
		return is_todo_list(json_get(event, "items"));
	if (text_equal(type, "question"))
		return is_question_list(json_get(event, "questions"));
	if (!json_get_string(event, "path"))
		return false;
	return text_equal(type, "file_read") ||
	       (text_equal(type, "file_change") &&
		is_one_of(json_get_string(event, "change"), "create", "modify", "delete") &&
		json_get_integer(event, "added", -1) >= 0 &&
		json_get_integer(event, "removed", -1) >= 0);
}
