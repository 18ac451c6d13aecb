/* The `patch` events that end a run under --scratch. They show no secret of the checkout. */
#pragma once

#include "event/event.h"
#include "secret/checkout.h"
#include "workspace/scratch.h"

/* Writes an event for each of the `parts` that scratch_finish returned, and one with the model's
 * commits if it made any. Fails if the patch must lack a file that is not a secret file. */
int patch_events_write(const cJSON *parts, const struct scratch *scratch,
		       struct checkout_secrets *secrets, struct event_writer *output,
		       struct error *why);
