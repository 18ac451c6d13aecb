/* The `content` of a message or a tool result. */
#include "base/text.h"
#include "event/event.h"

void content_append_text(struct buf *out, const cJSON *content)
{
	const char *separator = "";

	buf_puts(out, cJSON_IsString(content) ? json_string(content) : "");
	JSON_EACH(part, content) {
		if (!json_member_is(part, "type", "text"))
			continue;
		buf_puts(out, separator);
		buf_puts(out, json_get_string_or(part, "text", ""));
		separator = "\n";
	}
}

bool content_is_blank(const cJSON *content)
{
	JSON_EACH(part, content)
		if (json_get(part, "data") || !text_is_blank(json_get_string_or(part, "text", "")))
			return false;
	return text_is_blank(json_string(content) ?: "");
}

static int check_part(const cJSON *part, struct error *why)
{
	static const struct {
		const char *type, *fields[2];
	} kinds[] = {
		{ "text", { "text", "text" } },
		{ "file", { "name", "text" } },
		{ "image", { "media_type", "data" } },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (!json_member_is(part, "type", kinds[i].type))
			continue;
		for (size_t j = 0; j < COUNT_OF(kinds[i].fields); j++)
			if (!json_get_string(part, kinds[i].fields[j]))
				return error_set(why, FAULT_BAD_INPUT,
						 "a part of type %s needs the string \"%s\"",
						 kinds[i].type, kinds[i].fields[j]);
		return 0;
	}
	return error_set(why, FAULT_BAD_INPUT, "a part's \"type\" must be text, file or image");
}

int content_check(const cJSON *content, struct error *why)
{
	if (!cJSON_IsString(content) && !cJSON_IsArray(content))
		return error_set(why, FAULT_BAD_INPUT,
				 "\"content\" must be a string or a list of parts");
	JSON_EACH(part, content)
		if (check_part(part, why) < 0)
			return -1;
	return 0;
}
