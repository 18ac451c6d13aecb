/* What agent-prompt is to be given. Text goes in files in memory, never in an argument. */
#pragma once

#include "exec/checkout.h"

/* Starts as { .input = -1 }. */
struct exec_task {
	struct strings arguments; /* for agent-prompt, started in the workspace */
	int input;		  /* its stdin; -1 for ours */
	bool uses_stdin;

	struct review_checkout checkout; /* these two are a review's */
	struct buf appended_prompt;	 /* the base's instructions, and then the user's */
};

/* Reads stdin, and finds a review's changes. Returns 1; 0 if there is nothing to review; or -1. */
int exec_task_prepare(struct exec_task *task, const struct invocation *call, struct error *why);
void exec_task_release(struct exec_task *task);
