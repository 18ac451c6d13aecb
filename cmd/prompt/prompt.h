/* agent-prompt: text, files, images and a schema to events. */
#pragma once

#include "event/filter.h"
#include "prompt/settings.h"

/* Writes the stream and returns the exit code. The stream ends in the user's message or in a failed
 * result, so that no part of a prompt can pass for the whole. */
int prompt_run(struct filter *filter, struct prompt_settings *settings);
