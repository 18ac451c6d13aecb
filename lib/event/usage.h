/* What requests took, in the stream's terms. Unknown is not zero. */
#pragma once

#include "json/json.h"

/* How the provider says that it served a request, which changes the price. */
enum service_tier {
	SERVICE_STANDARD,
	SERVICE_FLEX,
	SERVICE_PRIORITY,
	SERVICE_FAST,
	SERVICE_ULTRAFAST,
	SERVICE_TIERS
};

struct usage {
	bool known;
	int64_t input; /* neither read from nor written to a cache */
	int64_t output, cache_read, cache_write;
	int64_t reasoning; /* part of output */
	bool cost_known;
	double cost_usd;
	/* These two only serve to price one request, and are neither summed nor stored. */
	int64_t cache_write_hour; /* the part of cache_write that is kept for an hour */
	enum service_tier tier;
};

/* In US dollars for a million tokens. */
struct rates {
	double input, output, cache_read, cache_write;
};

struct price {
	bool known;
	struct rates usual, long_prompt;
	int64_t long_above; /* a prompt with more tokens makes its whole request dearer */
	double tier_factors[SERVICE_TIERS]; /* for each tier but the standard one */
};

/* All of them, from a provider's cache or not. */
int64_t usage_tokens(const struct usage *usage);
/* Gives one request's usage a cost, if both are known and it has none. */
void usage_apply_price(struct usage *usage, const struct price *price);
/* A sum has a cost only if every known part has one. */
void usage_add(struct usage *sum, const struct usage *part);
/* Adds it under that key, if it is known. */
void usage_describe_as(cJSON *object, const char *key, const struct usage *usage);
/* Under `usage`. */
void usage_describe(cJSON *event, const struct usage *usage);
/* Reads back the member that was added; does nothing if that is NULL. */
void usage_read(struct usage *usage, const cJSON *tokens);
/* A count from a provider: 0 if it is absent or absurd. */
int64_t usage_count(const cJSON *object, const char *key);
/* Replaces a count, unless the member is absent or null. */
void usage_update(int64_t *count, const cJSON *object, const char *key);
/* Sets the tier from any API's name for it. Does nothing for NULL or a name at the usual price. */
void usage_take_tier(struct usage *usage, const char *name);
/* Sets `input` from a count that includes the cached tokens, and the cost if one is stated. */
void usage_take_prompt(struct usage *usage, const cJSON *object, const char *key);
/* Adds `reasoning` to `output` if the total shows that the server counts them apart, as xAI does.
 */
void usage_take_total(struct usage *usage, const cJSON *object, const char *key);
