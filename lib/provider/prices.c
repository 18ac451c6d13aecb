#include "provider/prices.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

#include "base/embed.h"
#include "base/text.h"

#define RATE_MAX 1e6

EMBED(built_in_prices, "lib/provider/prices.json");

/* The file has one model a line, so that a run parses only its own. */
static cJSON *find_built_in(const char *id)
{
	AUTO_BUF struct buf start = { 0 };
	struct error impossible;

	buf_putc(&start, '\n');
	json_write_string(&start, id);
	buf_puts(&start, ": ");
	const char *entry = strstr(built_in_prices, start.data);

	if (!entry)
		return NULL;
	entry += start.length;
	size_t length = strcspn(entry, "\n");

	return json_parse(entry, length - (entry[length - 1] == ','), JSON_STRICT, &impossible);
}

/* A model's name at its maker, from such forms as us.anthropic.NAME-v1:0 (Bedrock), NAME@default
 * (Vertex) and anthropic/claude-opus-4.5 (gateways). */
static char *name_at_maker(const char *id)
{
	char *name = xstrdup(basename(id)), *start = name;

	name[strcspn(name, "@:")] = '\0';
	char *version = strrchr(name, '-');

	if (text_equal(version, "-v1"))
		*version = '\0';
	for (char *at = name; *at; at++) {
		*at = (char)tolower((unsigned char)*at);
		if (*at == '.' && isalpha((unsigned char)at[1]))
			start = at + 1;
		else if (*at == '.' && text_after(start, "claude"))
			*at = '-';
	}
	return memmove(name, start, strlen(start) + 1);
}

/* Only these makers' models cost about the same wherever they are served. Any host may serve a
 * model with open weights, at a price and with a window of its own. */
static cJSON *borrow(const char *id)
{
	static const char *const makers[] = { "anthropic", "openai", "gemini", "xai" };
	AUTO_FREE char *name = name_at_maker(id);

	for (size_t i = 0; i < COUNT_OF(makers); i++) {
		AUTO_FREE char *at_maker = xasprintf("%s/%s", makers[i], name);
		AUTO_JSON cJSON *entry = find_built_in(at_maker);

		if (!json_get(entry, "input"))
			continue;
		json_add_bool(entry, "borrowed_price", true);
		json_add_bool(entry, "borrowed_efforts", true);
		return TAKE(entry);
	}
	return NULL;
}

/* Takes over the entry, which may be NULL. */
static cJSON *with_configured(cJSON *entry, const char *id, const struct provider_config *config)
{
	static const char *const rest_of_price[] = { "cache_read", "cache_write", "long", "next",
						     "borrowed_price" };

	entry = entry ?: cJSON_CreateObject();
	EACH_LAYER(layer, config) {
		const cJSON *own = json_get(layer_get(layer, "prices"), id);

		for (size_t i = 0; json_get(own, "input") && i < COUNT_OF(rest_of_price); i++)
			json_remove(entry, rest_of_price[i]);
		if (json_get(own, "efforts"))
			json_remove(entry, "borrowed_efforts");
		if (json_get(own, "context_window"))
			json_set(entry, "window_is_configured", cJSON_CreateTrue());
		provider_override_settings(entry, own);
	}
	return entry;
}

cJSON *prices_find(const char *id, const struct provider_config *config)
{
	return with_configured(find_built_in(id) ?: borrow(id), id, config);
}

cJSON *prices_find_exact(const char *id, const struct provider_config *config)
{
	return with_configured(find_built_in(id), id, config);
}

static void list_entries(const cJSON *entries, const char *like, struct strings *ids)
{
	JSON_EACH(entry, entries)
		if (entry->string && strncmp(entry->string, like, strcspn(like, "/") + 1) == 0 &&
		    !strings_contain(ids, entry->string))
			strings_add(ids, entry->string);
}

void prices_list(const char *id, const struct provider_config *config, struct strings *ids)
{
	struct error impossible;
	AUTO_JSON cJSON *file =
		json_parse(built_in_prices, strlen(built_in_prices), JSON_STRICT, &impossible);

	EACH_LAYER(layer, config)
		list_entries(layer_get(layer, "prices"), id, ids);
	list_entries(json_get(file, "prices"), id, ids);
}

static struct rates read_rates(const cJSON *from, double factor)
{
	double input = json_double(json_get(from, "input"), 0);

	return (struct rates){
		.input = factor * input,
		.output = factor * json_double(json_get(from, "output"), 0),
		.cache_read = factor * json_double(json_get(from, "cache_read"), input),
		.cache_write = factor * json_double(json_get(from, "cache_write"), input),
	};
}

static bool has_come(const char *day)
{
	char today[sizeof "2000-01-01"];
	struct tm now;

	strftime(today, sizeof today, "%F", gmtime_r(&(time_t){ time(NULL) }, &now));
	return strcmp(day, today) <= 0;
}

/* A tier that the table does not have for a model has the price that is usual for it. */
static void read_tiers(double factors[SERVICE_TIERS], const cJSON *tiers)
{
	factors[SERVICE_FLEX] = json_double(json_get(tiers, "flex"), 0.5);
	factors[SERVICE_PRIORITY] = json_double(json_get(tiers, "priority"), 2);
	factors[SERVICE_FAST] = json_double(json_get(tiers, "fast"), factors[SERVICE_PRIORITY]);
	factors[SERVICE_ULTRAFAST] = json_double(json_get(tiers, "ultrafast"), 6);
}

struct price prices_today(const cJSON *entry, double factor)
{
	const cJSON *tiers = json_get(entry, "tiers");
	const cJSON *next = json_get(entry, "next");

	if (next && has_come(json_get_string(next, "from")))
		entry = next;
	const cJSON *long_prompt = json_get(entry, "long");
	struct price price = { .known = json_get(entry, "input") != NULL,
			       .usual = read_rates(entry, factor),
			       .long_prompt = read_rates(long_prompt, factor),
			       .long_above = json_get_integer(long_prompt, "above", INT64_MAX) };

	read_tiers(price.tier_factors, tiers);
	return price;
}

static bool add_rates(cJSON *entry, const char *text)
{
	static const char *const names[] = { "input", "output", "cache_read", "cache_write" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		char *end;

		text += strspn(text, " $");
		double rate = strtod(text, &end);

		if (end == text || !(rate >= 0 && rate <= RATE_MAX))
			return false;
		json_add_double(entry, names[i], rate);
		if (*end != ',')
			return i > 0 && text_is_blank(end);
		text = end + 1;
	}
	return false;
}

int prices_add_flag(cJSON *prices, const char *text, const char *model, struct error *why)
{
	const char *equals = strrchr(text, '=');
	AUTO_FREE char *id =
		equals ? xstrndup(text, (size_t)(equals - text)) : xstrdup(model ?: "");
	const char *slash = strchr(id, '/');

	if (!add_rates(json_set(prices, id, cJSON_CreateObject()), equals ? equals + 1 : text))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--price needs INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]] "
				 "in dollars for a million tokens, as in 3,15,0.3,3.75");
	if (!slash || slash == id || !slash[1])
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--price needs a model; pass --model, or write PROVIDER/NAME=3,15");
	return 0;
}
