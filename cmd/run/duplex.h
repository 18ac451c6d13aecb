/* agent-run --duplex: one turn after another, with the same tools and the same connection. The
 * session is locked and read for each turn, so another program can add to it in between. */
#pragma once

#include "run/run.h"

/* Serves turns until the input ends, and returns the exit code. */
int duplex_serve(struct run *run);
/* Adds what the user has said meanwhile to the conversation. Does nothing without --duplex. */
int duplex_take_steering(struct run *run, struct error *why);
