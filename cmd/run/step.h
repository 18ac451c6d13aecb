/* One step: a request, and its reply turned into events. */
#pragma once

#include "run/run.h"

int step_open_client(struct run *run, struct error *why);
/* The reply becomes the conversation's last message, unless it was cut or refused. */
int step_take(struct run *run, struct error *why);
/* A request that is no step and no part of the conversation. Only its usage is written. */
int step_request_summary(struct run *run, const struct request *request, struct reply *reply,
			 struct error *why);
int step_emit_retry(struct run *run, const struct error *cause, int64_t attempt, int64_t delay_ms,
		    struct error *why);
/* For a request that follows at once, within the step: checks the limits on spending first. */
int step_announce_retry(struct run *run, const struct error *cause, struct error *why);
int step_emit_usage(struct run *run, const struct reply *reply, struct error *why);
