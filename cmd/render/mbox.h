/* A run's changes as mail, for git am. The model's text cannot add a header, a mail or a diff. */
#pragma once

#include "json/json.h"

/* Appends a mail for each of a patch event's `commits`, or one for the whole patch if that is NULL.
 * What was not committed gets the result's answer as its message. */
void mbox_append(struct buf *out, const struct buf *patch, const cJSON *commits,
		 const cJSON *result);
