/* Where things are in a JSON text, for messages. */
#pragma once

#include "json/packed.h"

struct json_problem {
	size_t line, column; /* from 1; the column is 0 if it is not known */
	bool is_too_deep;    /* so it may be JSON all the same */
	struct error why;    /* without the place */
};

/* As json_parse, for a caller that needs no tree and words the failure itself. The value replaces
 * what `block` held, so one block serves many documents in a row. */
const struct packed *json_parse_packed(struct buf *block, const char *text, size_t length,
				       enum json_flags flags, struct json_problem *problem);

/* Gives the line, from 1, on which each of some values starts, in one pass over the text.
 * `root` was parsed from that text and has not changed; a value that is not in it gets 0. */
void json_find_lines(const char *text, const cJSON *root, const cJSON *const *values, size_t *lines,
		     size_t count);
