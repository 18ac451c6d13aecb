/* --max-total-tokens and --max-cost, where they bound several runs of agent-run together. */
#pragma once

#include "config/run_settings.h"
#include "event/usage.h"

/* Lowers the limits in a copy of the settings to what is left for the next run. Fails with
 * FAULT_TOKEN_LIMIT or FAULT_COST_LIMIT if that is nothing. The message then reads
 * "STATE after 9 tokens; REMEDY --max-total-tokens". */
int limits_spend(struct run_settings *settings, const struct usage *used, const char *state,
		 const char *remedy, struct error *why);
