/* The agent loop. */
#pragma once

#include "run/run.h"

/* Goes on from the conversation's last message until an answer is accepted. What goes wrong in a
 * tool goes to the model; all else ends the loop with a reason. */
int run_loop(struct run *run, struct error *why);
