/* What is known of each model: its price, its window and the efforts that it takes. */
#pragma once

#include "event/usage.h"
#include "provider/provider.h"

/* The built-in entry with the user's over it, which provider_find has checked. Never NULL. */
cJSON *prices_find(const char *id, const struct provider_config *config);
/* Adds each model that has an entry, and is of the same provider as this one. */
void prices_list(const char *id, const struct provider_config *config, struct strings *ids);
struct price prices_today(const cJSON *entry);
