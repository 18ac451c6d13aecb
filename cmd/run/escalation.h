/* --escalate-to: a stronger model takes over a job that the first one could not do. */
#pragma once

#include "run/run.h"

/* After the loop has failed with `why`: returns 0 if the stronger model is to go on, or else -1. */
int escalation_try(struct run *run, struct error *why);
/* Only the switch itself, for a resumed turn that had escalated. */
void escalation_switch_model(struct run *run);
