/* Keeping the key out of everything that we write. */
#pragma once

#include "json/json.h"

#define SECRET_MASK "[hidden key]"

/* The key, or NULL for a placeholder such as "none" or "sk-no-key-required". Masking one of
 * those in a file's text or in an answer would do harm and no good. */
const char *secret_if_real(const char *key);
/* Adds those of the keys that are no placeholders. */
void secret_add_real(struct strings *real, const struct strings *keys);

/* Replaces each key by the mask wherever it starts at or after `from`. This is for the few keys
 * that we were given, which may be shorter than the values that secret/set.h can search for. */
void secret_mask(const struct strings *keys, struct buf *text, size_t from);
/* The error keeps its hint. */
void secret_mask_error(const struct strings *keys, struct error *why);
/* In every string of the tree, which may be NULL. */
void secret_mask_json(const struct strings *keys, cJSON *value);
/* How many bytes at the end of a growing text might be the start of a key. */
size_t secret_overhang(const struct strings *keys, const struct buf *text);

/* Whether a variable, header or field of this name is likely to hold a secret. */
bool name_suggests_secret(const char *name);
