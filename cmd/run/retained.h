/* What guides all of the model's later work, and so outlasts a compaction: the skills that it has
 * loaded, and the instructions of subdirectories. The newest are kept first. */
#pragma once

#include "provider/conversation.h"

/* Whether the call's result holds a skill's instructions. */
bool retained_is_skill(const struct call *call);
/* The message that stands in for the skills and instructions of the first `count` messages, or NULL
 * if they have none. It only names those that do not fit in `room` bytes. */
cJSON *retained_new_message(const struct conversation *conversation, size_t count, size_t room);
/* The paths of the instructions that the conversation has, as an array. */
cJSON *retained_list_paths(const struct conversation *conversation);
