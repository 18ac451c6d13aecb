/* The answer as a person or a script gets it, and the file that -o names. */
#pragma once

#include "exec/invocation.h"

/* Whether it takes the form of a review's findings, which agent-render does not know. */
bool answer_is_findings(const struct invocation *call);
/* Appends those findings, or else the answer of a run that succeeded, as text. */
void answer_write(struct buf *out, const struct invocation *call, const cJSON *result);

/* Starts as { 0 }. Without -o, these do nothing. */
struct answer_file {
	char *path;
	char *destination; /* where that led before any tool ran */
};

/* Both fail with FAULT_OUTPUT_LAST_MESSAGE_WRITE_FAILED; the first if the second plainly would. */
int answer_file_prepare(struct answer_file *file, const struct invocation *call, struct error *why);
int answer_file_write(const struct answer_file *file, const struct invocation *call,
		      const cJSON *result, struct error *why);
void answer_file_release(struct answer_file *file);
