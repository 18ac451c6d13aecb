/* The subsets of JSON Schema that providers can enforce while a model writes. Each takes a valid
 * schema. One that does not fit is still given to the model in words, and checked by us. */
#pragma once

#include "json/json.h"

/* OpenAI's strict mode, which Chat Completions servers have taken over. */
bool strict_fits_openai(const cJSON *schema);
bool strict_fits_anthropic(const cJSON *schema);
bool strict_fits_gemini(const cJSON *schema);

/* What a "$ref" to the root or to one of its definitions stands for; else NULL. */
const cJSON *strict_resolve(const cJSON *root, const char *reference);
/* Whether "type" is that type, or a list that has it. */
bool strict_has_type(const cJSON *schema, const char *type);
