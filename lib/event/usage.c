#include "event/usage.h"

#include <strings.h>

#define TOKENS_MAX INT64_C(1000000000000)
/* Anthropic's price for a cache entry that lasts an hour, as a multiple of the input price. */
#define HOUR_WRITE_FACTOR 2

int64_t usage_tokens(const struct usage *usage)
{
	return usage->input + usage->cache_read + usage->cache_write + usage->output;
}

void usage_apply_price(struct usage *usage, const struct price *price)
{
	int64_t prompt = usage->input + usage->cache_read + usage->cache_write;
	const struct rates *rates =
		prompt > price->long_above ? &price->long_prompt : &price->usual;
	int64_t for_an_hour = MIN(usage->cache_write_hour, usage->cache_write);

	if (!price->known || !usage->known || usage->cost_known)
		return;
	usage->cost_known = true;
	usage->cost_usd =
		((double)usage->input * rates->input + (double)usage->output * rates->output +
		 (double)usage->cache_read * rates->cache_read +
		 (double)(usage->cache_write - for_an_hour) * rates->cache_write +
		 (double)for_an_hour * rates->input * HOUR_WRITE_FACTOR) /
		1e6;
	if (usage->tier != SERVICE_STANDARD)
		usage->cost_usd *= price->tier_factors[usage->tier];
}

void usage_add(struct usage *sum, const struct usage *part)
{
	if (!part->known)
		return;
	sum->cost_known = part->cost_known && (sum->cost_known || !sum->known);
	sum->known = true;
	sum->input += part->input;
	sum->output += part->output;
	sum->cache_read += part->cache_read;
	sum->cache_write += part->cache_write;
	sum->reasoning += part->reasoning;
	sum->cost_usd += part->cost_usd;
}

void usage_describe_as(cJSON *object, const char *key, const struct usage *usage)
{
	if (!usage->known)
		return;
	cJSON *tokens = json_add_object(object, key);

	json_add_integer(tokens, "input_tokens", usage->input);
	json_add_integer(tokens, "output_tokens", usage->output);
	json_add_integer(tokens, "cache_read_tokens", usage->cache_read);
	json_add_integer(tokens, "cache_write_tokens", usage->cache_write);
	json_add_integer(tokens, "reasoning_tokens", usage->reasoning);
	if (usage->cost_known)
		json_add_double(tokens, "cost_usd", usage->cost_usd);
}

void usage_describe(cJSON *event, const struct usage *usage)
{
	usage_describe_as(event, "usage", usage);
}

void usage_read(struct usage *usage, const cJSON *tokens)
{
	if (tokens)
		*usage = (struct usage){ .known = true,
					 .input = usage_count(tokens, "input_tokens"),
					 .output = usage_count(tokens, "output_tokens"),
					 .cache_read = usage_count(tokens, "cache_read_tokens"),
					 .cache_write = usage_count(tokens, "cache_write_tokens"),
					 .reasoning = usage_count(tokens, "reasoning_tokens"),
					 .cost_known = json_is_number(json_get(tokens, "cost_usd")),
					 .cost_usd = json_double(json_get(tokens, "cost_usd"), 0) };
}

int64_t usage_count(const cJSON *object, const char *key)
{
	int64_t count = json_get_integer(object, key, 0);

	return count > 0 && count < TOKENS_MAX ? count : 0;
}

void usage_update(int64_t *count, const cJSON *object, const char *key)
{
	if (json_is_number(json_get(object, key)))
		*count = usage_count(object, key);
}

void usage_take_tier(struct usage *usage, const char *name)
{
	static const struct {
		const char *name;
		enum service_tier tier;
	} tiers[] = {
		{ "flex", SERVICE_FLEX },	  { "ON_DEMAND_FLEX", SERVICE_FLEX },
		{ "priority", SERVICE_PRIORITY }, { "ON_DEMAND_PRIORITY", SERVICE_PRIORITY },
		{ "fast", SERVICE_FAST },	  { "ultrafast", SERVICE_ULTRAFAST },
	};

	for (size_t i = 0; name && i < COUNT_OF(tiers); i++)
		if (strcasecmp(name, tiers[i].name) == 0)
			usage->tier = tiers[i].tier;
}

void usage_take_prompt(struct usage *usage, const cJSON *object, const char *key)
{
	double cost = json_double(json_get(object, "cost"), -1);
	const cJSON *upstream =
		json_get(json_get(object, "cost_details"), "upstream_inference_cost");

	/* With the user's own upstream key, OpenRouter's cost is only its fee. */
	if (json_get_bool(object, "is_byok") && cost >= 0)
		cost = json_double(upstream, -1) >= 0 ? cost + json_double(upstream, 0) : -1;
	usage->input = MAX(0, usage_count(object, key) - usage->cache_read - usage->cache_write);
	usage->cost_known = cost >= 0 && cost < 1e9;
	usage->cost_usd = usage->cost_known ? cost : 0;
}

void usage_take_total(struct usage *usage, const cJSON *object, const char *key)
{
	if (usage_count(object, key) == usage_tokens(usage) + usage->reasoning)
		usage->output += usage->reasoning;
}
