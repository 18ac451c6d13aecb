/* A whole reply in the stream's terms: a list of its `message` and then each `tool_call`. */
#pragma once

#include "provider/reply.h"

cJSON *reply_to_events(const struct reply *reply);
/* Adds one such event to a reply that starts as { 0 }. */
void reply_add_event(struct reply *reply, const cJSON *event);
