/* The stream that agent-run is given. */
#pragma once

#include "run/run.h"

/* Forwards all of the input, and takes the conversation and the options from it. */
int input_read(struct run *run, struct error *why);
/* Then validates the prompt, and resolves the model and the schema. */
int input_accept(struct run *run, struct error *why);

/* The steps of those two, for --duplex. The first may take the event over. */
int input_take_event(struct run *run, cJSON **event, struct error *why);
int input_check_task(const struct run *run, struct error *why);
int input_choose_models(struct run *run, struct error *why);
