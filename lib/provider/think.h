/* For servers that leave a model's reasoning at the start of its text, in <think> tags. */
#pragma once

#include "provider/reply.h"

/* As reply_add_fragment, to the channel that each piece belongs to. NULL says that it has ended. */
void think_add_fragment(struct reply *reply, const char *fragment);
