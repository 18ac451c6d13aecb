/* The user's settings for package managers, such as a mirror's address, without credentials. */
#pragma once

#include "json/json.h"

/* Adds those of our variables that hold such settings. */
void mirrors_inherit(struct strings *environment);
/* Reduces a file's text as its entry in ecosystems.json says. */
void mirrors_filter(struct buf *text, const cJSON *file);
/* The value of NAME=VALUE, NAME: VALUE or <NAME>VALUE in such a text, or NULL. The caller frees it.
 */
char *mirrors_setting(const struct buf *text, const char *name);
/* Releases a text that held credentials, which a forked worker must not find in its memory. */
void mirrors_erase(struct buf *text);
