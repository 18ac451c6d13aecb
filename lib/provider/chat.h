/* The two halves of chat_api, the Chat Completions API. */
#pragma once

#include "provider/api.h"

/* In provider_state: members to put back on the assistant's message, and on each call, by id. */
#define CHAT_STATE_MESSAGE "message"
#define CHAT_STATE_CALLS "calls"
/* What came before the answer in the message's content: its reasoning, in tags. */
#define CHAT_STATE_OPENING "opening"

const cJSON *chat_decode(const struct model *model, struct reply *reply, const cJSON *event);
void chat_finish(struct reply *reply);
