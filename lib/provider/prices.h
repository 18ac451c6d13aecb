/* What is known of each model: its price, its window and the efforts that it takes. */
#pragma once

#include "event/usage.h"
#include "provider/provider.h"

/* The built-in entry with the user's over it, which provider_find has checked. Never NULL.
 * A model without a built-in entry borrows that of the same model at its maker. "borrowed_price"
 * and "borrowed_efforts" then say what is left of that, and "window_is_configured" is true for a
 * window of the user's. */
cJSON *prices_find(const char *id, const struct provider_config *config);
/* The same, but it borrows nothing. */
cJSON *prices_find_exact(const char *id, const struct provider_config *config);
/* Adds each model that has an entry, and is of the same provider as this one. */
void prices_list(const char *id, const struct provider_config *config, struct strings *ids);
/* With each rate multiplied by the factor. */
struct price prices_today(const cJSON *entry, double factor);

/* Adds the value of --price, [MODEL=]INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]], to an object like a
 * config's "prices". `model` may be NULL. Fails with FAULT_BAD_INVOCATION. */
int prices_add_flag(cJSON *prices, const char *text, const char *model, struct error *why);
