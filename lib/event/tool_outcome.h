/* What one call gives back, within bounds. */
#pragma once

#include "json/json.h"

/* Where long output is kept: the tools' temporary directory. */
struct archive {
	int dir;
	unsigned files; /* so far */
};

enum outcome_state { OUTCOME_PENDING, OUTCOME_OK, OUTCOME_ERROR };

/* Start with { .archive = ... }, or { 0 } to keep no file. */
struct outcome {
	struct archive *archive;
	enum outcome_state state;
	bool crashed;

	struct buf head, tail; /* the tail stays empty while everything fits in the head */
	size_t total;
	unsigned file_number; /* 0 if there is no file */
	int file;
	struct buf notes;

	cJSON *emitted; /* an array of objects, or NULL */
	size_t emitted_bytes;
};

#define AUTO_OUTCOME AUTO(outcome_release)
void outcome_release(struct outcome *outcome);

/* These fail when the tool has said more than any call may. */
int outcome_write(struct outcome *outcome, const char *bytes, size_t length, struct error *why);
int outcome_emit(struct outcome *outcome, const char *json, size_t length, struct error *why);

/* Adds a line of our own after the tool's text. */
void outcome_note(struct outcome *outcome, const char *format, ...) PRINTF_LIKE(2);
/* The same, and ends the outcome as an error. */
#define outcome_fail(outcome, ...) \
	(outcome_note(outcome, __VA_ARGS__), (void)((outcome)->state = OUTCOME_ERROR))

/* The text for the model, as a JSON string: all of it, or its head and tail and where the rest is.
 */
cJSON *outcome_text(const struct outcome *outcome);
