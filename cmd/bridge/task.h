/* The stream that agent-bridge is given, as the one text that a CLI takes. */
#pragma once

#include "event/filter.h"

/* Starts as { 0 }. */
struct bridge_task {
	struct buf system;  /* the user's, from the latest prompt that has any */
	struct buf history; /* the turns before this one */
	struct buf prompt;
	bool has_prompt, has_image, is_system_old;
	cJSON *schema;
	bool asks_model, asks_effort; /* in this prompt's options */
};

/* Reads and forwards all of the filter's input. */
int task_read(struct bridge_task *task, struct filter *filter, struct error *why);
/* Fails unless the input has ended in a prompt that a CLI can be given. */
int task_check(const struct bridge_task *task, const struct filter *filter, bool has_model,
	       struct error *why);
/* Appends the text, which for a session of the CLI's own goes without the earlier turns. */
void task_write(struct buf *out, const struct bridge_task *task, bool has_session);
/* Appends a turn, as text, for a CLI that has no session with it. */
void task_append_turn(struct buf *out, const char *role, const char *text);
void task_release(struct bridge_task *task);
