/*
 * A view takes events and appends a rendering of them to an output, which its owner flushes.
 * Fields that an event lacks, and events of unknown types, are passed over.
 *
 *	struct view *view = pretty_view(&output, PRETTY_TRANSCRIPT);
 *	view_event(view, &event);	for each event
 *	view_idle(view);		before each wait
 *	view_finish(view, result);
 */
#pragma once

#include "event/event.h"
#include "ui/output.h"

struct view_file {
	char *path;
	const char *change; /* create, modify or delete, for the turn as a whole */
	bool is_new;
	bool is_reported; /* by a file_change event */
	int64_t added, removed;
};

/* In the order of their first change. */
struct view_files {
	struct view_file **items;
	size_t count;
	void *index;
};

/* What is known about the turn in progress: one prompt, and the work that answers it. */
struct view_turn {
	int64_t number; /* from 1 */
	cJSON *start;	/* the latest run_start, or NULL */
	bool is_open;
	bool is_answered; /* the model's last word asked for no tool */

	/* Unix time by the stream's own stamps, so a stored run reads as it did live; 0 if none. */
	int64_t started_ms, latest_ms;

	int64_t steps;
	cJSON *usage; /* summed over the steps; NULL while none has told */
	bool usage_incomplete;

	cJSON *calls; /* the tool_call events that await a result, oldest first */
	size_t call_count;

	/* What the turn changed; complete only at its end. It comes from the result's `changes` or
	 * from the patch of --scratch, and from file_change events where there is neither. */
	struct view_files files;
	struct view_files reported; /* by file_change events since the latest snapshot */
	bool has_patch;
};

struct view;

/* What a format does. Any of these may be NULL. */
struct view_hooks {
	/* With the event that opens the turn, which may be its result. */
	void (*turn_start)(struct view *view, const cJSON *opener);
	/* Any event but result and tool_result. Those of a prompt come outside any turn. */
	void (*event)(struct view *view, const struct event *event);
	/* Once for each call. `outcome` is its tool_result, or NULL if none came. */
	void (*call_end)(struct view *view, const cJSON *call, const cJSON *outcome);
	void (*turn_end)(struct view *view, const cJSON *result, bool is_last);
	/* Renders a failure that stands alone, after all that went before was thrown away. */
	void (*failure_only)(struct view *view, const cJSON *result);
	/* As view_idle and view_hide. */
	int64_t (*idle)(struct view *view);
	void (*hide)(struct view *view);
	void (*release)(struct view *view);
};

/* The first field of each format's own struct. */
struct view {
	const struct view_hooks *hooks;
	struct output *output;
	struct view_turn turn;
};

/* Allocates `size` zeroed bytes that start with a view. The output must outlive it. */
void *view_new(size_t size, const struct view_hooks *hooks, struct output *output);
void view_close(struct view **view);

/* A result ends its turn, and others may follow. */
void view_event(struct view *view, const struct event *event);
/* Brings a live display up to date. Returns when to call it again, on clock_ms, or NEVER. */
int64_t view_idle(struct view *view);
/* Takes the status line down until the next view_idle, so that others may use the terminal. */
void view_hide(struct view *view);
/* Ends the last turn. Reporting the reason for a failure is left to the caller. */
void view_finish(struct view *view, const cJSON *result);

/* For formats. */

/* Stands in for a result that never came: a success if `failure` is NULL. It has no output. */
cJSON *view_turn_result(const struct view_turn *turn, const struct error *failure);
/* A field that both a result and a run_start may have. The result may be NULL. */
const char *view_turn_field(const struct view_turn *turn, const cJSON *result, const char *key);
/* -1 if unknown. */
int64_t view_turn_duration(const struct view_turn *turn, const cJSON *result);

/* Of a file_change event, or an entry of a result's `changes`. It borrows the strings. */
struct view_file view_read_change(const cJSON *change);
/* A field that counts something; -1 if it is absent or absurd. Sums of these do not overflow. */
int64_t view_count(const cJSON *object, const char *key);
/* All the tokens of a `usage` object; -1 if unknown. */
int64_t view_total_tokens(const cJSON *usage);
/* ok, error or denied; or unfinished, for a NULL outcome. */
const char *view_call_status(const cJSON *outcome);
