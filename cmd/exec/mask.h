/* Hiding whatever looks like a credential, in text that people will pass around. */
#pragma once

#include "json/json.h"

struct masker;

/* Knows the usual shapes, the stored keys, and the values of variables with names like TOKEN. */
struct masker *masker_new(void);
void masker_release(struct masker **mask);

/* Appends the text, with "[masked]" for each credential. */
void masker_append(const struct masker *mask, struct buf *out, const char *text, size_t length);
