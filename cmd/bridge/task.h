/* The stream that agent-bridge is given, as the one text that a CLI takes. */
#pragma once

#include "event/filter.h"

/* Starts as { 0 }. */
struct task {
	struct buf system;  /* the user's, from the latest prompt that has any */
	struct buf history; /* the turns before this one */
	struct buf prompt;
	bool has_prompt, has_image, is_system_old;
	cJSON *schema;
	bool asks_model, asks_effort; /* in this prompt's options */
};

/* Reads and forwards all of the filter's input. */
int task_gather(struct task *task, struct filter *filter, struct error *why);
/* Fails unless the input has ended in a prompt that a CLI can be given. */
int task_check(const struct task *task, const struct filter *filter, bool has_model,
	       struct error *why);
/* Appends the text, which for a session of the CLI's own goes without the earlier turns. */
void task_write(struct buf *out, const struct task *task, bool has_session);
/* Appends a turn, as it is retold to a CLI that was not there. */
void task_retell(struct buf *out, const char *role, const char *text);
void task_release(struct task *task);
