#include "provider/retry.h"

#include <inttypes.h>

#include "base/random.h"

#define BACKOFF_FIRST_MS 500
#define BACKOFF_MAX_MS (8 * SECOND_MS)
#define PATIENT_BACKOFF_MAX_MS MINUTE_MS
#define PATIENCE_MS (10 * MINUTE_MS)
/* Per-minute limits pass within this. A longer wait is left to whoever started the run. */
#define SERVER_DELAY_MAX_MS (2 * MINUTE_MS)

static int64_t doubled(int64_t first, int64_t retry, int64_t max)
{
	return MIN(first << MIN(retry - 1, 20), max);
}

/* Jitter keeps the jobs of one make -j from coming back together. It only ever adds to a delay
 * that the server asked for. */
static int64_t choose_delay(int64_t retry, int64_t server_delay_ms, int64_t backoff_max_ms)
{
	int64_t backoff = doubled(BACKOFF_FIRST_MS, retry, backoff_max_ms);
	int64_t base = server_delay_ms >= 0 ? server_delay_ms : backoff * 3 / 4;

	return base + (int64_t)(random_bits() % (uint64_t)(MIN(base, backoff) / 3 + 1));
}

static int64_t give_up(const struct retry_state *state, struct error *why)
{
	return state->attempts > 1 ?
		       error_prefix(why, "after %" PRId64 " attempts", state->attempts) :
		       -1;
}

int64_t retry_plan(const struct retry_policy *policy, struct retry_state *state,
		   int64_t server_delay_ms, struct error *why)
{
	bool is_overload = why->fault == FAULT_RATE_LIMITED;
	bool waits_out = is_overload && policy->is_patient;
	int64_t delay;

	state->attempts++;
	if (!why->retryable)
		return -1;
	if (server_delay_ms > (waits_out ? PATIENCE_MS : SERVER_DELAY_MAX_MS)) {
		error_prefix(why, "asked to wait %" PRId64 " seconds", server_delay_ms / SECOND_MS);
		return error_recast(why, FAULT_RATE_LIMITED);
	}
	if (waits_out) {
		if (state->waited_ms + MAX(server_delay_ms, 1) > PATIENCE_MS)
			return give_up(state, why);
		state->overloads++;
		/* A server that keeps naming a tiny delay must not get thousands of requests. */
		delay = MAX(choose_delay(state->attempts, server_delay_ms, PATIENT_BACKOFF_MAX_MS),
			    doubled(1, state->overloads, PATIENT_BACKOFF_MAX_MS / 2));
		state->waited_ms += delay;
	} else {
		if (state->attempts - state->overloads > policy->retries)
			return give_up(state, why);
		delay = choose_delay(state->attempts - state->overloads, server_delay_ms,
				     BACKOFF_MAX_MS);
	}
	/* Running into the timeout would hide the cause, and schedulers requeue only exit 75. */
	if (is_overload && policy->deadline && clock_ms() + delay >= policy->deadline)
		return error_prefix(why, "--timeout leaves no time to wait");
	return delay;
}
