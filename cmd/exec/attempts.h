/*
 * --attempts: several runs of one prompt at once, each on a private copy. The first that is proved
 * is kept, and the others are cancelled.
 *
 * To its readers the job is one run, with one run_start, one session and one result. While the
 * attempts work, their events come as `child` events. Those of the attempt that is kept then follow
 * as the run's own.
 */
#pragma once

#include "config/run_settings.h"
#include "event/event.h"

enum { ATTEMPTS_MAX = 64 };

struct attempts_request {
	const struct run_settings *settings; /* with `scratch`, the patch is not applied */
	size_t count;
	const cJSON *prompt; /* an array of events, which the caller has written already */
	event_sink *emit;
	void *context;
};

/* Returns the job's result, once every attempt has gone; or NULL if none could be started. */
cJSON *attempts_run(const struct attempts_request *request, struct error *why);
