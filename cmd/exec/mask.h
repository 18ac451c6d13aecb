/* Hiding whatever looks like a credential, in text that people will pass around. */
#pragma once

#include "json/json.h"

struct mask;

/* Knows the usual shapes, the stored keys, and the values of variables with names like TOKEN. */
struct mask *mask_new(void);
void mask_release(struct mask **mask);

/* Appends the text, with "[masked]" for each credential. */
void mask_append(const struct mask *mask, struct buf *out, const char *text, size_t length);
