#include "run/limits.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "run/compact.h"

/* Room in the budget for a reply that has no cap of the user's. */
enum { REPLY_TOKENS = 8192, BYTES_PER_TOKEN = 4 };

/* Part of the stored format: a replay knows the notice in a recording by these words. */
#define LIMIT_NOTICE "The run is near its limit: "

static int64_t millionths_of(const struct usage *usage)
{
	return (int64_t)(usage->cost_usd * 1e6 + 0.5);
}

/* The name of what caps the cost, or NULL. */
static const char *cost_cap(const struct run *run)
{
	return run->settings->max_cost		      ? "--max-cost" :
	       budget_caps_cost(&run->replies.budget) ? "the budget's max_cost" :
							NULL;
}

static const char *token_cap(const struct run *run)
{
	return run->settings->max_total_tokens		? "--max-total-tokens" :
	       budget_caps_tokens(&run->replies.budget) ? "the budget's max_total_tokens" :
							  NULL;
}

int limits_check_price(const struct run *run, const struct model *model, struct error *why)
{
	if (!cost_cap(run) || model->priced)
		return 0;
	return error_set(why, FAULT_BAD_INVOCATION,
			 "%s needs a price for %s; pass --price %s=INPUT,OUTPUT, or give one under "
			 "\"prices\" in the config",
			 cost_cap(run), model->id, model->id);
}

int limits_check_usage(const struct run *run, const struct usage *usage, struct error *why)
{
	const char *cap = cost_cap(run) ?: token_cap(run);

	if (cap && usage_tokens(usage) == 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s cannot be enforced, as the server tells no usage; "
				 "limit the steps instead",
				 cap);
	if (cost_cap(run) && !usage->cost_known)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s cannot be enforced, as the server tells no cost; "
				 "give a price under \"prices\" in the config",
				 cap);
	return 0;
}

/* What the run would have taken by now, had it made every request. */
static struct usage nominal_usage(const struct run *run)
{
	struct usage usage = run->replies.client.usage;

	usage_add(&usage, &run->replies.saved);
	return usage;
}

int limits_check_spending(const struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	/* A hit is free, but a replay is to show what a real run would do. */
	struct usage used = settings->replay ? nominal_usage(run) : run->replies.client.usage;

	if (settings->max_total_tokens && usage_tokens(&used) >= settings->max_total_tokens)
		return error_set(why, FAULT_TOKEN_LIMIT,
				 "not done after %" PRId64 " tokens; raise --max-total-tokens",
				 usage_tokens(&used));
	if (settings->max_cost && millionths_of(&used) >= settings->max_cost)
		return error_set(why, FAULT_COST_LIMIT, "not done after $%.4f; raise --max-cost",
				 used.cost_usd);
	return 0;
}

int limits_check(const struct run *run, struct error *why)
{
	if (run->turn.steps >= run->settings->max_steps)
		return error_set(why, FAULT_STEP_LIMIT,
				 "not done after %" PRId64 " step%s; raise --max-steps",
				 run->turn.steps, run->turn.steps == 1 ? "" : "s");
	return limits_check_spending(run, why);
}

/* Within a tenth of the limit, or within two steps like the last. */
static bool is_near(int64_t used, int64_t last_step, int64_t limit)
{
	return limit > 0 && used > 0 && limit - used <= MAX(limit / 10, 2 * last_step);
}

bool limits_allow_steps(const struct run *run, int64_t steps)
{
	const struct run_settings *settings = run->settings;
	const struct usage used = nominal_usage(run), *last = &run->turn.last_usage;

	return settings->max_steps - run->turn.steps >= steps &&
	       !is_near(usage_tokens(&used), usage_tokens(last), settings->max_total_tokens) &&
	       !is_near(millionths_of(&used), millionths_of(last), settings->max_cost) &&
	       !budget_is_nearly_spent(&run->replies.budget);
}

int limits_warn(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	/* So that the notice comes at the same step when the ones before it are hits. */
	const struct usage used = nominal_usage(run), *last = &run->turn.last_usage;
	int64_t steps_left = settings->max_steps - run->turn.steps;
	AUTO_FREE char *left = NULL;

	if (run->turn.was_warned_of_limit)
		return 0;
	if (is_near(usage_tokens(&used), usage_tokens(last), settings->max_total_tokens))
		left = xstrdup("few tokens");
	else if (is_near(millionths_of(&used), millionths_of(last), settings->max_cost))
		left = xstrdup("little money");
	else if (run->turn.steps > 0 && steps_left <= MAX(settings->max_steps / 10, 1))
		left = xasprintf("%" PRId64 " repl%s", steps_left, steps_left == 1 ? "y" : "ies");
	/* A shared budget depends on other runs, so a request with this notice would never be a
	 * cache hit. */
	else if (!settings->cache && budget_is_nearly_spent(&run->replies.budget))
		left = xstrdup("little of a shared budget");
	else
		return 0;
	run->turn.was_warned_of_limit = true;
	return run_tell_model(run, "notice", why,
			      LIMIT_NOTICE "you have %s left. Finish the job and answer, "
					   "or call give_up if you cannot.",
			      left);
}

bool limits_is_notice(const cJSON *event)
{
	return json_member_is(event, "purpose", "notice") &&
	       text_after(json_get_string_or(event, "content", ""), LIMIT_NOTICE);
}

/* Without a price, the budget's own average must do. */
static struct spending spending_of(const struct run *run, struct usage usage)
{
	const struct model *model = run->replies.client.model;

	usage.known = true;
	usage_apply_price(&usage, &model->price);
	if (!usage.cost_known && model->priced)
		usage.cost_usd = budget_guess_cost(&run->replies.budget, usage_tokens(&usage));
	return (struct spending){ .tokens = usage_tokens(&usage), .cost_usd = usage.cost_usd };
}

int limits_reserve(void *context, const struct request *request, bool is_retry, struct error *why)
{
	struct run *run = context;

	if (!run->replies.budget.name)
		return 0;
	int64_t prompt = compact_estimate_tokens(run, request->conversation);
	struct usage most = { .input = prompt + prompt / 2,
			      .output = run->replies.client.model->max_output_tokens ?:
										       REPLY_TOKENS };
	struct claim claim = { .prompt = spending_of(run, (struct usage){ .input = prompt }),
			       .most = spending_of(run, most) };

	return budget_reserve(&run->replies.budget, &claim, is_retry, run->settings->idle_ms, why);
}

static int64_t tokens_received(const struct reply *reply)
{
	size_t bytes = 0;

	for (size_t i = 0; i < COUNT_OF(reply->channels); i++)
		bytes += reply->channels[i].text.length;
	for (size_t i = 0; i < reply->call_count; i++)
		bytes += reply->calls[i].arguments.text.length;
	return (int64_t)(bytes / BYTES_PER_TOKEN);
}

int limits_settle(void *context, const struct reply *reply, bool was_accepted, struct error *why)
{
	struct run *run = context;
	struct budget *budget = &run->replies.budget;
	struct usage usage = reply->usage;

	if (!budget->name)
		return 0;
	if (!was_accepted)
		return budget_settle(budget, NULL, why);
	/* A stream that was cut has told nothing, or only what it knew at its start. */
	if (usage_tokens(&usage) == 0)
		usage = (struct usage){ .input = budget->claim.prompt.tokens };
	if (usage.output == 0 || reply->stop == STOP_NONE) {
		usage.cost_known = usage.cost_known && usage.output >= tokens_received(reply);
		usage.output = MAX(usage.output, tokens_received(reply));
	}
	struct spending spent = spending_of(run, usage);

	return budget_settle(budget, &spent, why);
}
