#include "provider/prices.h"

#include <time.h>

#include "base/embed.h"
#include "base/text.h"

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
		return cJSON_CreateObject();
	entry += start.length;
	size_t length = strcspn(entry, "\n");

	return json_parse(entry, length - (entry[length - 1] == ','), JSON_STRICT, &impossible);
}

cJSON *prices_find(const char *id, const struct provider_config *config)
{
	static const char *const rest_of_price[] = { "cache_read", "cache_write", "long", "next" };
	cJSON *entry = find_built_in(id);

	EACH_LAYER(layer, config) {
		const cJSON *own = json_get(layer_get(layer, "prices"), id);

		for (size_t i = 0; json_get(own, "input") && i < COUNT_OF(rest_of_price); i++)
			json_remove(entry, rest_of_price[i]);
		provider_override_settings(entry, own);
	}
	return entry;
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

static struct rates read_rates(const cJSON *from)
{
	double input = json_double(json_get(from, "input"), 0);

	return (struct rates){ .input = input,
			       .output = json_double(json_get(from, "output"), 0),
			       .cache_read = json_double(json_get(from, "cache_read"), input),
			       .cache_write = json_double(json_get(from, "cache_write"), input) };
}

static bool has_come(const char *day)
{
	char today[sizeof "2000-01-01"];
	struct tm now;

	strftime(today, sizeof today, "%F", gmtime_r(&(time_t){ time(NULL) }, &now));
	return strcmp(day, today) <= 0;
}

struct price prices_today(const cJSON *entry)
{
	const cJSON *next = json_get(entry, "next");

	if (next && has_come(json_get_string(next, "from")))
		entry = next;
	const cJSON *long_prompt = json_get(entry, "long");

	return (struct price){ .known = json_get(entry, "input") != NULL,
			       .usual = read_rates(entry),
			       .long_prompt = read_rates(long_prompt),
			       .long_above = json_get_integer(long_prompt, "above", INT64_MAX) };
}
