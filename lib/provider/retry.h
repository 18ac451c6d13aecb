/* When a failed request is sent again, and when it is given up. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

struct retry_policy {
	int64_t retries;
	/* Rate limits and overloads use up no retries, and are waited out for ten minutes. */
	bool is_patient;
	int64_t deadline; /* on clock_ms, when the run times out; 0 for never */
};

/* Starts as { 0 } for each request. */
struct retry_state {
	int64_t attempts;
	int64_t overloads, waited_ms; /* of the attempts that were waited out */
};

/* Counts an attempt that failed with *why. Returns how long to wait before the next; or -1, and
 * *why is then the request's error. `server_delay_ms` is -1 unless the server named a delay. */
int64_t retry_plan(const struct retry_policy *policy, struct retry_state *state,
		   int64_t server_delay_ms, struct error *why);
