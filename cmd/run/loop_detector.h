/* Notices a model that repeats the same steps, with the same results apart from timings. */
#pragma once

#include "base/digest.h"
#include "provider/conversation.h"

/* Part of the stored format: a replay knows the warning in a recording by these words. */
#define LOOP_NOTICE "You have made the same call "

/* The longest cycle that is noticed, in steps. */
enum { LOOP_STEPS_MAX = 3 };

/* Starts as { 0 }. */
struct loop_detector {
	struct digest earlier[LOOP_STEPS_MAX]; /* the latest step first */
	size_t repeats[LOOP_STEPS_MAX]; /* for each length of cycle, steps in a row that fit it */
};

/* Takes a step whose calls have their results. If the step completes a cycle, returns how often
 * that cycle has now run; otherwise 0. A step that polls a running job does not count. */
size_t loop_detector_add(struct loop_detector *detector, const struct message *step);
