/* Each attempt is reserved from the budget by an estimate, and settled by the provider's count. */
#include "run/state.h"

/* Room for a reply that has no cap of the user's. */
enum { REPLY_TOKENS = 8192, BYTES_PER_TOKEN = 4 };

/* Without a price, the budget's own average must do. */
static struct spending spending_of(const struct run *run, struct usage usage)
{
	const struct model *model = run->client.model;

	usage.known = true;
	usage_apply_price(&usage, &model->price);
	if (!usage.cost_known && model->priced)
		usage.cost_usd = budget_guess_cost(&run->reuse.budget, usage_tokens(&usage));
	return (struct spending){ .tokens = usage_tokens(&usage), .cost_usd = usage.cost_usd };
}

int reserve_from_budget(void *context, const struct request *request, bool is_retry,
			struct error *why)
{
	struct run *run = context;

	if (!run->reuse.budget.name)
		return 0;
	int64_t prompt = estimate_tokens(run, request->conversation);
	struct usage most = { .input = prompt + prompt / 2,
			      .output = run->client.model->max_output_tokens ?: REPLY_TOKENS };
	struct claim claim = { .prompt = spending_of(run, (struct usage){ .input = prompt }),
			       .most = spending_of(run, most) };

	return budget_reserve(&run->reuse.budget, &claim, is_retry, run->settings->idle_ms, why);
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

int settle_with_budget(void *context, const struct reply *reply, bool was_accepted,
		       struct error *why)
{
	struct run *run = context;
	struct budget *budget = &run->reuse.budget;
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
