/* A fuzz target is one function, which aborts when a property fails. `make fuzz` links it to
 * libFuzzer, and `make check` to mutate.c. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "json/json.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t length);

#define REQUIRE(property) \
	((property) ? (void)0 : \
		      (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #property), abort()))

struct span {
	const char *bytes;
	size_t length;
};

/* Takes the first line off `rest`. False if there is none. */
static inline bool next_line(struct span *rest, struct span *line)
{
	if (rest->length == 0)
		return false;
	const char *end = memchr(rest->bytes, '\n', rest->length);

	*line = (struct span){ rest->bytes, end ? (size_t)(end - rest->bytes) : rest->length };
	size_t used = line->length + (end != NULL);

	*rest = (struct span){ rest->bytes + used, rest->length - used };
	return true;
}

/* Whatever we write is one line of UTF-8, and reads back as itself. */
static inline void require_writable(const cJSON *value)
{
	AUTO_FREE char *text = json_print(value);
	struct error why;
	AUTO_JSON cJSON *again = json_parse(text, strlen(text), JSON_ENVELOPE, &why);

	REQUIRE(text_check(text, strlen(text), &why) == 0);
	REQUIRE(!strpbrk(text, "\r\n") && !strstr(text, "\u2028") && !strstr(text, "\u2029"));
	REQUIRE(again);
	AUTO_FREE char *text_again = json_print(again);

	REQUIRE(text_equal(text, text_again));
}
