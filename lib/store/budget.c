#include "store/budget.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "json/json.h"

#define BUDGET_FILE_MAX (64 * KIB)
#define COST_MAX 1e9
/* Sums of prices are not exact in binary. */
#define COST_SLACK 1e-9
#define PAUSE_MAX_MS 200
#define OUTER_KEY "$within" /* only budget_create writes it */
#define EXAMPLE "{\"max_steps\": 100, \"max_total_tokens\": 2000000, \"max_cost\": 5}"

static int read_cap(struct spending *caps, const cJSON *member, struct error *why)
{
	const char *key = member->string;
	int64_t *count = text_equal(key, "max_steps")	     ? &caps->steps :
			 text_equal(key, "max_total_tokens") ? &caps->tokens :
							       NULL;

	if (text_equal(key, "$schema") || text_equal(key, OUTER_KEY))
		return 0;
	if (!count && !text_equal(key, "max_cost"))
		return error_set(why, FAULT_BAD_INPUT,
				 "unknown key \"%s\"; the caps are max_steps, max_total_tokens and "
				 "max_cost",
				 key);
	if (count && (*count = json_integer(member, -1)) < 0)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s must be a whole number from 0, without quotes", key);
	if (!count && ((caps->cost_usd = json_double(member, -1)) < 0 || caps->cost_usd > COST_MAX))
		return error_set(why, FAULT_BAD_INPUT,
				 "%s must be a number of US dollars from 0, without quotes", key);
	return 0;
}

static int parse_caps(struct budget *budget, const struct buf *text, struct error *why)
{
	struct spending *caps = &budget->caps;
	AUTO_JSON cJSON *document = json_parse(buf_text(text), text->length, JSON_STRICT, why);

	*caps = (struct spending){ UNCAPPED, UNCAPPED, UNCAPPED };
	if (!document && !text_is_blank(buf_text(text)))
		return -1;
	JSON_EACH(member, cJSON_IsObject(document) ? document : NULL)
		if (read_cap(caps, member, why) < 0)
			return -1;
	if (caps->steps < 0 && caps->tokens < 0 && caps->cost_usd < 0)
		return error_set(why, FAULT_BAD_INPUT, "it sets no cap; write any of " EXAMPLE);
	if (json_get_string(document, OUTER_KEY))
		budget->outer_name = xstrdup(json_get_string(document, OUTER_KEY));
	return 0;
}

static int load_caps(struct budget *budget, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat status;

	if (path_is_stdin(budget->name) ||
	    (stat(budget->name, &status) == 0 && !S_ISREG(status.st_mode)))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s is not a regular file, so no runs could share it",
				 budget->name);
	if (file_read_text(budget->name, &text, BUDGET_FILE_MAX, why) < 0)
		return -1;
	return parse_caps(budget, &text, why) < 0 ? error_prefix(why, "%s", budget->name) : 0;
}

/* A request whose run was killed has been paid for, as far as anyone can tell. */
static int close_abandoned_claims(struct ledger *ledger, struct error *why)
{
	for (size_t i = 0; i < ledger->count; i++) {
		struct slot *slot = &ledger->slots[i];

		if (!slot->is_claimed || ledger_slot_is_held(ledger, i))
			continue;
		spending_add(&slot->spent, &slot->claim.prompt);
		slot->is_claimed = false;
		if (ledger->access == LEDGER_WRITE && ledger_amend(ledger, i, why) < 0)
			return -1;
	}
	return 0;
}

static void sum_balance(struct budget *budget)
{
	struct balance *balance = &budget->balance;

	*balance = (struct balance){ 0 };
	for (size_t i = 0; i < budget->ledger.count; i++) {
		const struct slot *slot = &budget->ledger.slots[i];

		spending_add(&balance->spent, &slot->spent);
		if (slot->is_claimed)
			spending_add(&balance->reserved, &slot->claim.most);
		balance->reserved.steps += slot->is_claimed;
	}
}

int budget_create(const char *path, const struct spending *caps, const char *outer,
		  struct error *why)
{
	AUTO_JSON cJSON *document = cJSON_CreateObject();

	if (caps->steps >= 0)
		json_add_integer(document, "max_steps", caps->steps);
	if (caps->tokens >= 0)
		json_add_integer(document, "max_total_tokens", caps->tokens);
	if (caps->cost_usd >= 0)
		json_add_double(document, "max_cost", caps->cost_usd);
	json_add_string(document, OUTER_KEY, outer);
	AUTO_FREE char *text = json_print(document);

	return file_replace_private(path, text, strlen(text), why);
}

static int open_one(struct budget *budget, const char *path, enum ledger_access access,
		    struct error *why)
{
	struct ledger *ledger = &budget->ledger;

	budget->name = path;
	if (load_caps(budget, why) < 0 || ledger_open(ledger, path, access, why) < 0 ||
	    ledger_begin(ledger, why) < 0 ||
	    (access == LEDGER_READ && close_abandoned_claims(ledger, why) < 0)) {
		budget_close(budget);
		return -1;
	}
	sum_balance(budget);
	ledger_end(ledger);
	return 0;
}

int budget_open(struct budget *budget, const char *path, enum ledger_access access,
		struct error *why)
{
	if (open_one(budget, path, access, why) < 0)
		return -1;
	if (!budget->outer_name)
		return 0;
	budget->outer = xcalloc(1, sizeof *budget->outer);
	if (open_one(budget->outer, budget->outer_name, access, why) == 0)
		return 0;
	budget_close(budget);
	return -1;
}

void budget_close(struct budget *budget)
{
	if (budget->outer)
		budget_close(budget->outer);
	free(TAKE(budget->outer));
	free(TAKE(budget->outer_name));
	ledger_close(&budget->ledger);
	budget->name = NULL;
}

bool budget_caps_tokens(const struct budget *budget)
{
	return budget && budget->name &&
	       (budget->caps.tokens >= 0 || budget_caps_tokens(budget->outer));
}

bool budget_caps_cost(const struct budget *budget)
{
	return budget && budget->name &&
	       (budget->caps.cost_usd >= 0 || budget_caps_cost(budget->outer));
}

/* The cap that would be reached with this much more spent, or NULL. */
static const char *cap_reached_with(const struct budget *budget, struct spending more)
{
	spending_add(&more, &budget->balance.spent);
	if (budget->caps.steps >= 0 && more.steps >= budget->caps.steps)
		return "max_steps";
	if (budget->caps.tokens >= 0 && more.tokens >= budget->caps.tokens)
		return "max_total_tokens";
	if (budget->caps.cost_usd >= 0 && more.cost_usd + COST_SLACK >= budget->caps.cost_usd)
		return "max_cost";
	return NULL;
}

const char *budget_spent_cap(const struct budget *budget)
{
	return cap_reached_with(budget, (struct spending){ 0 });
}

bool budget_is_nearly_spent(const struct budget *budget)
{
	const struct spending *last = &budget->settled;
	int64_t requests = 2 * (1 + budget->balance.reserved.steps);

	if (budget->outer && budget_is_nearly_spent(budget->outer))
		return true;
	return last->steps > 0 && !budget_spent_cap(budget) &&
	       cap_reached_with(budget, (struct spending){ requests, requests * last->tokens,
							   (double)requests * last->cost_usd });
}

double budget_guess_cost(const struct budget *budget, int64_t tokens)
{
	const struct spending *spent = &budget->balance.spent;

	return spent->tokens > 0 ? spent->cost_usd / (double)spent->tokens * (double)tokens : 0;
}

static size_t first_free_slot(const struct ledger *ledger)
{
	size_t index = 0;

	while (index < ledger->count && ledger->slots[index].is_claimed)
		index++;
	return index;
}

/* A retry that has its step is not stopped by that step. */
static const char *cap_in_the_way(const struct budget *budget, struct spending more)
{
	more.steps -= budget->has_step;
	return cap_reached_with(budget, more);
}

static bool has_room(const struct budget *budget, const struct claim *claim)
{
	struct spending reserved = budget->balance.reserved;
	/* With no idea of what a request costs, the first must show it. */
	bool cost_is_unknown = budget->caps.cost_usd >= 0 && claim->most.cost_usd == 0 &&
			       budget->balance.spent.tokens == 0;

	if (cost_is_unknown && reserved.steps > 0)
		return false;
	reserved.steps = 0; /* they are spent already */
	return !cap_in_the_way(budget, reserved);
}

/* Returns 1, 0 if there is no room, or -1. */
static int try_to_claim(struct budget *budget, const struct claim *claim, struct error *why)
{
	struct ledger *ledger = &budget->ledger;

	sum_balance(budget);
	/* On a shared file system each look at a lock is a round trip, so only when it may help. */
	if (!has_room(budget, claim) || first_free_slot(ledger) == ledger->count) {
		if (close_abandoned_claims(ledger, why) < 0)
			return -1;
		sum_balance(budget);
	}
	if (!has_room(budget, claim))
		return 0;
	budget->slot = first_free_slot(ledger);
	budget->claim = *claim;
	struct slot *slot = budget->slot < ledger->count ? &ledger->slots[budget->slot] :
							   PUSH(ledger->slots, ledger->count);

	slot->spent.steps += !budget->has_step;
	slot->is_claimed = true;
	slot->claim = *claim;
	return ledger_write(ledger, budget->slot, why) < 0 ? -1 : 1;
}

static int refuse(const struct budget *budget, const char *cap, struct error *why)
{
	const struct spending *spent = &budget->balance.spent;

	return error_set(why, FAULT_BUDGET_SPENT,
			 "the budget %s is spent (steps: %" PRId64 ", tokens: %" PRId64
			 ", cost: $%.4f); raise its %s, or use agent-budget reset",
			 budget->name, spent->steps, spent->tokens, spent->cost_usd, cap);
}

static int reserve_one(struct budget *budget, const struct claim *claim, bool is_retry,
		       int64_t timeout_ms, struct error *why)
{
	int64_t deadline = 0, steps_ended = -1;

	budget->has_step = budget->has_step && is_retry;
	for (uint64_t pause = 2;; pause = MIN(2 * pause, PAUSE_MAX_MS)) {
		if (ledger_begin(&budget->ledger, why) < 0)
			return -1;
		int claimed = try_to_claim(budget, claim, why);
		int64_t ended = budget->balance.spent.steps - budget->balance.reserved.steps;

		ledger_end(&budget->ledger);
		if (claimed != 0)
			return MIN(claimed, 0);
		const char *cap = cap_in_the_way(budget, (struct spending){ 0 });

		if (cap)
			return refuse(budget, cap, why);
		if (ended != steps_ended)
			deadline = clock_ms() + timeout_ms;
		steps_ended = ended;
		if (clock_ms() > deadline)
			return error_set(
				why, FAULT_BUDGET_BUSY,
				"what is left of the budget %s is reserved by requests that "
				"have not ended in %s; try later, or raise --idle-timeout",
				budget->name, duration_format(timeout_ms).text);
		if (interrupt_poll(NULL, 0, clock_ms() + 1 + (int64_t)(random_bits() % pause),
				   why) < 0)
			return -1;
	}
}

bool budget_denied_step(const struct budget *budget, const struct error *failure)
{
	return !budget->has_step &&
	       (failure->fault == FAULT_BUDGET_SPENT || failure->fault == FAULT_BUDGET_BUSY);
}

static int settle_one(struct budget *budget, const struct spending *spent, struct error *why)
{
	struct ledger *ledger = &budget->ledger;

	if (ledger_begin(ledger, why) < 0)
		return -1;
	struct slot *slot = &ledger->slots[budget->slot];

	if (spent) {
		spending_add(&slot->spent, spent);
		budget->settled = (struct spending){ 1, spent->tokens, spent->cost_usd };
		budget->has_step = true;
	} else {
		slot->spent.steps -= !budget->has_step;
	}
	slot->is_claimed = false;
	int status = ledger_write(ledger, budget->slot, why);

	sum_balance(budget);
	ledger_end(ledger);
	return status;
}

int budget_reserve(struct budget *budget, const struct claim *claim, bool is_retry,
		   int64_t timeout_ms, struct error *why)
{
	struct error ignored;

	if (reserve_one(budget, claim, is_retry, timeout_ms, why) < 0)
		return -1;
	if (!budget->outer || reserve_one(budget->outer, claim, is_retry, timeout_ms, why) == 0)
		return 0;
	settle_one(budget, NULL, &ignored);
	return -1;
}

int budget_settle(struct budget *budget, const struct spending *spent, struct error *why)
{
	if (budget->outer && settle_one(budget->outer, spent, why) < 0)
		return -1;
	return settle_one(budget, spent, why);
}

int budget_reset(struct budget *budget, struct error *why)
{
	struct ledger *ledger = &budget->ledger;

	if (ledger_begin(ledger, why) < 0)
		return -1;
	int status = close_abandoned_claims(ledger, why);

	for (size_t i = 0; i < ledger->count && status == 0; i++) {
		/* A request in flight is the first of the new start. */
		ledger->slots[i].spent = (struct spending){ .steps = ledger->slots[i].is_claimed };
		status = ledger_amend(ledger, i, why);
	}
	ledger_end(ledger);
	return status;
}
