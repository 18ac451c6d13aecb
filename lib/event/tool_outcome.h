/* What one call gives back, within bounds. */
#pragma once

#include "json/json.h"

/* Where long output is kept: the tools' temporary directory. */
struct spill_dir {
	int fd;
	unsigned files; /* so far */
};

enum outcome_state { OUTCOME_PENDING, OUTCOME_OK, OUTCOME_ERROR };

/* Starts as { 0 }, apart from any of the first three fields. */
struct outcome {
	struct spill_dir *spill_dir; /* NULL to keep no file */
	/* Moves text from `pending` to `out` before it is cut or saved. It may leave some in
	 * `pending` if `has_more`. With a filter, call outcome_flush once the tool has ended. */
	void (*filter)(void *context, struct buf *pending, struct buf *out, bool has_more);
	void *filter_context;

	enum outcome_state state;
	bool crashed;

	struct buf unfiltered;
	struct buf head, tail; /* the tail stays empty while everything fits in the head */
	size_t total;
	unsigned file_number; /* 0 if there is no file */
	int file;
	struct buf notes, hints;

	cJSON *emitted; /* an array of objects, or NULL */
	size_t emitted_bytes;
};

#define AUTO_OUTCOME AUTO(outcome_release)
void outcome_release(struct outcome *outcome);

/* These fail when the tool has written more than any call may. */
int outcome_write(struct outcome *outcome, const char *bytes, size_t length, struct error *why);
int outcome_emit(struct outcome *outcome, const char *json, size_t length, struct error *why);
void outcome_flush(struct outcome *outcome);

/* Adds a line of our own after the tool's text. */
void outcome_note(struct outcome *outcome, const char *format, ...) PRINTF_LIKE(2);
/* The same, and ends the outcome as an error. */
#define outcome_fail(outcome, ...) \
	(outcome_note(outcome, __VA_ARGS__), (void)((outcome)->state = OUTCOME_ERROR))

/* Adds a line of advice to the result's `hint`. The model reads it after the text, but a replay
 * does not compare it. A plugin adds one by emitting {"type":"hint","text":...}. */
void outcome_hint(struct outcome *outcome, const char *format, ...) PRINTF_LIKE(2);

/* The text for the model, as a JSON string: all of it, or its two ends and the log's name. */
cJSON *outcome_text(const struct outcome *outcome);
