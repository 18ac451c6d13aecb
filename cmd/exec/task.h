/* What agent-prompt is to be given. Text goes in files in memory, never in an argument. */
#pragma once

#include "exec/invocation.h"

/* Starts as { .input = -1 }. */
struct exec_task {
	struct strings arguments; /* for agent-prompt, started in the workspace */
	int input;		  /* its stdin; -1 for ours */
	bool uses_stdin;
};

/* Reads stdin, and finds a review's changes. Returns 1; 0 if there is nothing to review; or -1. */
int exec_task_prepare(struct exec_task *task, const struct invocation *call, struct error *why);
void exec_task_release(struct exec_task *task);
