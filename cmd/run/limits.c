/* What ends a run that would otherwise go on: steps, tokens, cost, and going round in circles. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "run/state.h"

/* Rounds of the same steps with the same results. */
enum { ROUNDS_TO_WARN = 3, ROUNDS_TO_STOP = 6 };

#define LIMIT_NOTICE "The run is near its limit: "

static int64_t millionths_of(const struct usage *usage)
{
	return (int64_t)(usage->cost_usd * 1e6 + 0.5);
}

/* The name of what caps the cost, or NULL. */
static const char *cost_cap(const struct run *run)
{
	return run->settings->max_cost		    ? "--max-cost" :
	       budget_caps_cost(&run->reuse.budget) ? "the budget's max_cost" :
						      NULL;
}

static const char *token_cap(const struct run *run)
{
	return run->settings->max_total_tokens	      ? "--max-total-tokens" :
	       budget_caps_tokens(&run->reuse.budget) ? "the budget's max_total_tokens" :
							NULL;
}

int check_price(const struct run *run, const struct model *model, struct error *why)
{
	if (!cost_cap(run) || model->priced)
		return 0;
	return error_set(why, FAULT_BAD_INVOCATION,
			 "%s needs a price for %s; give one under \"prices\" in the config",
			 cost_cap(run), model->id);
}

int check_usage_is_told(const struct run *run, const struct usage *usage, struct error *why)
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
	struct usage usage = run->client.usage;

	usage_add(&usage, &run->reuse.saved);
	return usage;
}

int check_spending(const struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	/* A hit is free, but a replay is to show what a real run would do. */
	struct usage used = settings->replay ? nominal_usage(run) : run->client.usage;

	if (settings->max_total_tokens && usage_tokens(&used) >= settings->max_total_tokens)
		return error_set(why, FAULT_TOKEN_LIMIT,
				 "not done after %" PRId64 " tokens; raise --max-total-tokens",
				 usage_tokens(&used));
	if (settings->max_cost && millionths_of(&used) >= settings->max_cost)
		return error_set(why, FAULT_COST_LIMIT, "not done after $%.4f; raise --max-cost",
				 used.cost_usd);
	return 0;
}

int check_limits(const struct run *run, struct error *why)
{
	if (run->steps == run->settings->max_steps)
		return error_set(why, FAULT_STEP_LIMIT,
				 "not done after %" PRId64 " step%s; raise --max-steps", run->steps,
				 run->steps == 1 ? "" : "s");
	return check_spending(run, why);
}

/* Within a tenth of the limit, or within two steps like the last. */
static bool is_near(int64_t used, int64_t last_step, int64_t limit)
{
	return limit > 0 && used > 0 && limit - used <= MAX(limit / 10, 2 * last_step);
}

int warn_of_limits(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	/* So that the notice comes at the same step when the ones before it are hits. */
	const struct usage used = nominal_usage(run), *last = &run->last_usage;
	int64_t steps_left = settings->max_steps - run->steps;
	AUTO_FREE char *left = NULL;

	if (run->was_warned_of_limit)
		return 0;
	if (is_near(usage_tokens(&used), usage_tokens(last), settings->max_total_tokens))
		left = xstrdup("few tokens");
	else if (is_near(millionths_of(&used), millionths_of(last), settings->max_cost))
		left = xstrdup("little money");
	else if (run->steps > 0 && steps_left <= MAX(settings->max_steps / 10, 1))
		left = xasprintf("%" PRId64 " repl%s", steps_left, steps_left == 1 ? "y" : "ies");
	/* That depends on other runs, so no later one would make the same request. */
	else if (!settings->cache && budget_is_nearly_spent(&run->reuse.budget))
		left = xstrdup("little of a shared budget");
	else
		return 0;
	run->was_warned_of_limit = true;
	return tell_model(run, "notice", why,
			  LIMIT_NOTICE "you have %s left. Finish the job and answer, "
				       "or call give_up if you cannot.",
			  left);
}

bool is_limit_notice(const cJSON *event)
{
	return json_member_is(event, "purpose", "notice") &&
	       text_after(json_get_string_or(event, "content", ""), LIMIT_NOTICE);
}

/* The same long output is kept in a log of another number each time. */
static void append_without_log_numbers(struct buf *text, const cJSON *content)
{
	static const char prefix[] = "$TMPDIR/output-";
	AUTO_FREE char *printed = json_print(content);
	const char *rest = printed;

	for (const char *log; (log = strstr(rest, prefix)); rest += strspn(rest, "0123456789")) {
		buf_append(text, rest, (size_t)(log - rest));
		rest = log + strlen(prefix);
	}
	buf_puts(text, rest);
}

static struct digest step_digest(const struct message *step)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < step->call_count; i++) {
		const struct call *call = &step->calls[i];

		json_write(&text, json_get(call->event, "name"));
		json_write(&text, json_get(call->event, "arguments"));
		json_write(&text, json_get(call->event, "invalid_arguments"));
		append_without_log_numbers(&text, json_get(call->result, "content"));
	}
	return digest_of(text.data, text.length);
}

int watch_for_loop(struct run *run, struct error *why)
{
	const struct message *step = conversation_last(&run->conversation);
	struct circles *circles = &run->circles;
	struct digest latest = step_digest(step);
	size_t rounds = 0;

	for (size_t i = 0; i < CIRCLE_STEPS_MAX; i++) {
		size_t length = i + 1;
		bool repeats = strcmp(latest.text, circles->earlier[i].text) == 0;

		circles->repeats[i] = repeats ? circles->repeats[i] + 1 : 0;
		if (!rounds && repeats && circles->repeats[i] % length == 0)
			rounds = circles->repeats[i] / length + 1;
	}
	memmove(circles->earlier + 1, circles->earlier, sizeof circles->earlier - sizeof latest);
	circles->earlier[0] = latest;
	if (rounds >= ROUNDS_TO_STOP)
		return error_set(why, FAULT_LOOP_DETECTED,
				 "the model keeps calling %s with the same result; "
				 "make the task clearer, or use another model",
				 json_get_string(step->calls[0].event, "name"));
	if (rounds != ROUNDS_TO_WARN)
		return 0;
	return tell_model(
		run, "notice", why,
		"You have made the same call %d times, with the same result. Repeating it "
		"will end the run. Do something different, answer, or call give_up.",
		ROUNDS_TO_WARN);
}
