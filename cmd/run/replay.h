/*
 * Steps from a recording. Its events are played into a conversation of their own, which must say
 * what the run's says whenever a reply is due. Compactions and notices of limits came from a
 * provider's counts and from other runs, so they are taken from the recording as replies are.
 */
#pragma once

#include "run/run.h"

/* A step without a request. */
int replay_take_step(struct run *run, struct reply *reply, struct error *why);
/* Whether the recorded run took its latest reply for an answer. False without a recording. */
bool replay_took_answer(const struct run *run);
/* After a good answer: fails if the recording goes on. Does nothing without a recording. */
int replay_check_end(struct run *run, struct error *why);

/* These look ahead in the recording. Without one, they return NULL or false. */

/* The turn's next message. */
const cJSON *replay_next_message(const struct run *run);
/* Whether the model was asked again after the step that is being run. */
bool replay_has_next_step(const struct run *run);
/* Our system message for the turn that is starting. */
const cJSON *replay_system_prompt(const struct run *run);
