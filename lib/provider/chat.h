/* The two halves of chat_api, the Chat Completions API. */
#pragma once

#include "provider/provider.h"

/* In provider_state: members to put back on the assistant's message, and on each call, by id. */
#define CHAT_STATE_MESSAGE "message"
#define CHAT_STATE_CALLS "calls"

const cJSON *chat_decode(struct reply *reply, const cJSON *event);
void chat_finish(struct reply *reply);
