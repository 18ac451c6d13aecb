/* Replies that call no tool, and yet are no answer. To accept one would be a false success. */
#pragma once

#include "json/json.h"

/* Whether the text holds what the model's server should have parsed: its thoughts, or a call of one
 * of these tools. With `expects_json`, only a reply that starts with markup counts. */
bool non_answer_is_markup(const char *text, const cJSON *tools, bool expects_json);

enum announcement {
	ANNOUNCEMENT_NONE,
	ANNOUNCEMENT_SENTENCE, /* "Next I will run the tests.", which could also be an answer */
	ANNOUNCEMENT_COLON,    /* "Now let me create the file:", with nothing after it */
};

/* Whether the text ends by saying what comes next. */
enum announcement non_answer_find_announcement(const char *text);
