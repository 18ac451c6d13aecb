/*
 * What a run does about a request that a plain retry would not help, and about a reply that is not
 * whole. Each remedy is bounded, and shows in the stream as a `retry` event.
 */
#pragma once

#include "run/run.h"

/* After the failure in *why: changes the conversation, the request or the model. Returns 0 if the
 * request is worth making again. `overflows` counts the compactions for one step. */
int recovery_after_failure(struct run *run, const struct request *request, int *overflows,
			   struct error *why);
/* The same for a request for a summary, but it leaves a full window to the caller. */
int recovery_after_failed_summary(struct run *run, struct error *why);
/* Whether a reply that was cut has met the end of the window, and not the cap. */
bool recovery_has_filled_window(const struct run *run, const struct usage *usage);
/* For a reply that was cut or refused: writes its usage, and returns 0 if another step may do
 * better. */
int recovery_after_partial_reply(struct run *run, struct reply *reply, struct error *why);
/* Whether --fallback-model could still take over. */
bool recovery_has_fallback(const struct run *run);
/* Turns to that model if this failure is a reason to, and returns whether it did. */
bool recovery_fall_back(struct run *run, const struct error *cause);
/* Whether a recorded event is the notice about a reply that was cut. */
bool recovery_is_notice(const cJSON *event);
