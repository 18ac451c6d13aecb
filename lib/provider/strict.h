/* The subsets of JSON Schema that providers can enforce while a model writes. */
#pragma once

#include "json/json.h"

/* OpenAI's strict mode, which Chat Completions servers have taken over. */
bool schema_fits_openai(const cJSON *schema);
