/* Keeping the key out of everything that we write. */
#pragma once

#include "json/json.h"

#define SECRET_MASK "[hidden key]"

/* The key, or NULL for a placeholder such as "none" or "sk-no-key-required". Masking one of
 * those in a file's text or in an answer would do harm and no good. */
const char *secret_if_real(const char *key);

/* In each of these a NULL key masks nothing. */

/* Replaces the key by the mask wherever it starts at or after `from`. */
void secret_mask(struct buf *text, size_t from, const char *key);
void secret_mask_error(struct error *why, const char *key);
/* In every string of the tree. */
void secret_mask_json(cJSON *value, const char *key);
/* How many bytes at the end of a growing text might be the start of the key. */
size_t secret_overhang(const struct buf *text, const char *key);

/* Whether a variable, header or field of this name is likely to hold a secret. */
bool name_suggests_secret(const char *name);
