/* The exec.result object of schemas/exec-result.json, which both JSON formats end with. */
#pragma once

#include "ui/view.h"

#define EXEC_SCHEMA_VERSION 1

/* A turn's tool calls so far, as JSON text. Start with REPORT. */
struct report {
	bool include_tool_io;
	struct buf calls;
	int spool; /* takes the older part of a long list, so that memory stays level */
};

#define REPORT(with_tool_io) ((struct report){ .include_tool_io = (with_tool_io), .spool = -1 })

/* Empties it for the next turn, and frees what it holds. */
void report_clear(struct report *report);
void report_add_call(struct report *report, const cJSON *call, const cJSON *outcome);
/* Writes the object to the view's output, with no newline. */
void report_write(const struct report *report, struct view *view, const cJSON *result);

/* Fields that stream-json's events have too. */

/* runId, sessionId and turnId. The result may be NULL. */
void report_add_ids(cJSON *to, const struct view_turn *turn, const cJSON *result);
/* status, error, durationMs, model and usage. */
void report_add_outcome(cJSON *to, const struct view_turn *turn, const cJSON *result);
/* input, and then output or error. The call must outlive `to`. */
void report_add_tool_io(cJSON *to, const cJSON *call, const cJSON *outcome);

/* Writes an object's fields without the braces, for more to join them. */
void report_write_fields(struct buf *out, const cJSON *object);
