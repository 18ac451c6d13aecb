/* One cap on steps, tokens and cost for all the runs that name a file. The file is the user's
 * (schemas/budget.json), and is only read. */
#pragma once

#include "store/ledger.h"

/* In place of a cap that the file leaves out. */
#define UNCAPPED (-1)

struct balance {
	struct spending spent;	  /* with the steps in flight, and the prompts of killed runs */
	struct spending reserved; /* by the requests in flight, of which it has one step each */
};

/* Starts as { 0 }. */
struct budget {
	const char *name; /* NULL while it is not open */
	struct spending caps;
	struct ledger ledger;
	struct balance balance; /* as last seen */
	struct budget *outer;	/* one that every request is charged to as well, or NULL */
	char *outer_name;

	/* This process's latest request. */
	size_t slot;
	struct claim claim;
	bool has_step; /* an earlier attempt at it was charged one */
	struct spending settled;
};

#define AUTO_BUDGET AUTO(budget_close)

/* Writes a budget for a program's own children. It lies within `outer`, the path of the user's
 * budget, unless that is NULL. */
int budget_create(const char *path, const struct spending *caps, const char *outer,
		  struct error *why);
/* Reads the caps and the balance, and borrows the path. */
int budget_open(struct budget *budget, const char *path, enum ledger_access access,
		struct error *why);
void budget_close(struct budget *budget);

bool budget_caps_tokens(const struct budget *budget);
bool budget_caps_cost(const struct budget *budget);
/* The key of a cap of its own that is reached, or NULL. */
const char *budget_spent_cap(const struct budget *budget);
/* Whether there is room for no more than two requests like the last, for each run in flight. */
bool budget_is_nearly_spent(const struct budget *budget);
/* For tokens that have no price until they are billed. */
double budget_guess_cost(const struct budget *budget, int64_t tokens);

/*
 * Takes a step and reserves the claim, or fails with FAULT_BUDGET_SPENT. While the requests in
 * flight have reserved all that is left, it waits for them, and fails with FAULT_BUDGET_BUSY if
 * none ends for `timeout_ms`. A retry takes no second step.
 */
int budget_reserve(struct budget *budget, const struct claim *claim, bool is_retry,
		   int64_t timeout_ms, struct error *why);
/* Whether this failure is one of those two, and left the request without a step. */
bool budget_denied_step(const struct budget *budget, const struct error *failure);
/* Replaces the claim by the tokens and cost that were spent. NULL undoes budget_reserve. */
int budget_settle(struct budget *budget, const struct spending *spent, struct error *why);

/* Sets what is spent to nothing. Runs may be under way. */
int budget_reset(struct budget *budget, struct error *why);
