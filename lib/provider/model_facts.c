/* What a model costs, how much it reads, and which efforts it takes. */
#include <inttypes.h>

#include "base/text.h"
#include "base/url.h"
#include "provider/api.h"
#include "provider/cloud.h"
#include "provider/model_parts.h"
#include "provider/prices.h"

enum { THINKING_BUDGET_MIN = 1024 };

/* For a model that is not in the table. Chat Completions servers have the older and smaller models.
 * A window that proves smaller still leads to compaction when the server refuses a request. */
enum { ASSUMED_WINDOW = 200000, ASSUMED_CHAT_WINDOW = 128000 };

/* A model that runs on the user's own machines has no bill, whatever its name. */
static bool is_self_hosted(const struct provider *provider)
{
	return json_get_bool(provider->settings, "key_optional");
}

/* A cloud charges more than the maker for a model that is held to one region. */
static void find_price(struct model *model)
{
	const cJSON *settings = model->provider->settings;
	double markup = json_double(json_get(settings, "regional_markup"), 1);
	struct error ignored;

	if (markup != 1 && json_get(model->facts, "borrowed_price")) {
		AUTO_FREE char *region = cloud_setting(model->provider, "region", &ignored);

		model->price =
			prices_today(model->facts, text_equal(region, "global") ? 1 : markup);
	} else {
		model->price = prices_today(model->facts, 1);
	}
	model->priced = model->price.known || json_get_bool(settings, "states_cost");
}

void model_find_facts(struct model *model)
{
	const struct provider *provider = model->provider;

	model->facts = is_self_hosted(provider) ? prices_find_exact(model->id, model->config) :
						  prices_find(model->id, model->config);
	/* A gateway translates the efforts of Chat Completions into the maker's. */
	if (provider->api == &chat_api && json_get(model->facts, "borrowed_efforts")) {
		json_remove(model->facts, "efforts");
		json_remove(model->facts, "thinking_budget");
	}
	find_price(model);
	model->context_window = json_get_integer(model->facts, "context_window", 0);
}

int64_t model_thinking_budget(const struct model *model)
{
	if (!model->effort || !json_get_bool(model->facts, "thinking_budget"))
		return 0;
	int64_t budget = text_equal(model->effort, "low")    ? 2048 :
			 text_equal(model->effort, "medium") ? 8192 :
							       24576;

	/* Thinking counts toward the cap, and the answer needs room too. */
	return model->max_output_tokens ? MIN(budget, model->max_output_tokens / 2) : budget;
}

void model_add_efforts(const struct model *model, struct strings *levels)
{
	const cJSON *own =
		json_get(model->facts, "efforts") ?: json_get(model->provider->settings, "efforts");

	JSON_EACH(level, own)
		strings_add(levels, json_string(level));
	for (const char *const *level = model->provider->api->efforts; !own && *level; level++)
		strings_add(levels, *level);
}

int model_check_effort(const struct model *model, struct error *why)
{
	AUTO_STRINGS struct strings levels = { 0 };
	AUTO_BUF struct buf list = { 0 };

	if (!model->effort)
		return 0;
	model_add_efforts(model, &levels);
	if (levels.count == 0)
		return error_set(why, FAULT_BAD_INVOCATION, "%s takes no effort; leave it out",
				 model->id);
	for (size_t i = 0; i < levels.count; i++)
		buf_printf(&list, "%s%s",
			   i == 0	       ? "" :
			   levels.items[i + 1] ? ", " :
						 " or ",
			   levels.items[i]);
	if (!strings_contain(&levels, model->effort))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "for %s the effort must be %s, not '%s'", model->id, list.data,
				 model->effort);
	if (json_get_bool(model->facts, "thinking_budget") &&
	    model_thinking_budget(model) < THINKING_BUDGET_MIN)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s has no room to think; raise --max-output-tokens to %d",
				 model->id, 2 * THINKING_BUDGET_MIN);
	return 0;
}

static bool is_loopback(const char *base_url)
{
	AUTO_URL struct url url;

	url_parse(&url, base_url);
	return text_after(url.host, "127.") || text_equal(url.host, "localhost") ||
	       text_equal(url.host, "[::1]");
}

/* Whether somebody may send a bill, as far as we can tell. A server on this machine is the user's
 * own, even if it wants some key, unless it gets a maker's key: then it is a proxy. */
static bool is_hosted(const struct model *model)
{
	if (!model->key_source || is_self_hosted(model->provider))
		return false;
	return !is_loopback(model->base_url) || (provider_needs_key(model->provider) &&
						 !text_equal(model->key_source, "AGENT_API_KEY"));
}

void model_assume_window(struct model *model)
{
	if (!model->context_window && is_hosted(model))
		model->context_window =
			model->provider->api == &chat_api ? ASSUMED_CHAT_WINDOW : ASSUMED_WINDOW;
}

void model_warn_if_unknown(const struct model *model, bool window_is_set)
{
	static struct strings warned;
	bool guesses = !window_is_set && !json_get(model->facts, "context_window");
	AUTO_FREE char *guess = xasprintf("%" PRId64 " tokens are assumed", model->context_window);

	if (!is_hosted(model) || (model->priced && !guesses) || strings_contain(&warned, model->id))
		return;
	strings_add(&warned, model->id);
	if (model->priced)
		log_warn("the window of %s is not known, so %s; pass --context-window", model->id,
			 guess);
	else if (!guesses)
		log_warn("the price of %s is not known, so no cost is counted; pass --price",
			 model->id);
	else
		log_warn("the price and window of %s are not known, so no cost is counted and %s; "
			 "pass --price and --context-window",
			 model->id, guess);
}

int64_t model_working_window(const struct model *model, int64_t fixed_tokens)
{
	int64_t step = model->price.known ? model->price.long_above : INT64_MAX;

	/* With too little room below the step, a run would spend its time on compaction. */
	if (json_get_bool(model->facts, "window_is_configured") || fixed_tokens > step / 2)
		return model->context_window;
	return step < INT64_MAX ? MIN(model->context_window ?: step, step) : model->context_window;
}
