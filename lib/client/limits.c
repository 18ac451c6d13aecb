#include "client/limits.h"

#include <inttypes.h>

/* A limit of 0 stands for none. Returns whether the limit is now spent. */
static bool spend(int64_t *limit, int64_t used)
{
	return *limit > 0 && (*limit -= used) <= 0;
}

int limits_spend(struct run_settings *settings, const struct usage *used, const char *state,
		 const char *remedy, struct error *why)
{
	if (spend(&settings->max_total_tokens, usage_tokens(used)))
		return error_set(why, FAULT_TOKEN_LIMIT,
				 "%s after %" PRId64 " tokens; %s --max-total-tokens", state,
				 usage_tokens(used), remedy);
	if (spend(&settings->max_cost, (int64_t)(used->cost_usd * 1e6 + 0.5)))
		return error_set(why, FAULT_COST_LIMIT, "%s after $%.4f; %s --max-cost", state,
				 used->cost_usd, remedy);
	return 0;
}
