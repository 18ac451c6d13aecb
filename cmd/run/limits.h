/* What ends a run that would otherwise go on: its steps, tokens and cost, and a shared budget. */
#pragma once

#include "run/run.h"

/* A limit that could not be enforced is refused: before the first request, and after each reply. */
int limits_check_price(const struct run *run, const struct model *model, struct error *why);
int limits_check_usage(const struct run *run, const struct usage *usage, struct error *why);

/* Before any request. */
int limits_check_spending(const struct run *run, struct error *why);
/* Before a step: the same, and the number of steps. */
int limits_check(const struct run *run, struct error *why);
/* Tells the model, once a turn, when a limit is near. */
int limits_warn(struct run *run, struct error *why);
/* Whether a recorded event is that notice. */
bool limits_is_notice(const cJSON *event);

/* The client's hooks. Each attempt is reserved from the budget by an estimate, and settled by the
 * provider's count. Without a budget they do nothing. */
int limits_reserve(void *run, const struct request *request, bool is_retry, struct error *why);
int limits_settle(void *run, const struct reply *reply, bool was_accepted, struct error *why);
/* Whether so many more steps are left, and no limit on spending is near. */
bool limits_allow_steps(const struct run *run, int64_t steps);
