/*
 * A view takes events and appends a rendering of them to an output, which its owner flushes.
 * Members that an event lacks, and events of unknown types, are passed over.
 *
 *	struct view *view = pretty_view(&output, PRETTY_TRANSCRIPT);
 *	view_event(view, &event);	for each event
 *	view_idle(view);		before each wait
 *	view_finish(view, result);
 */
#pragma once

#include "ui/output.h"
#include "ui/turn.h"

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

/* The first member of each format's own struct. */
struct view {
	const struct view_hooks *hooks;
	struct output *output;
	struct turn turn;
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

/* One of the five statuses, and one that agrees with the exit code. */
const char *status_of_result(const cJSON *result);
/* ok, error or denied; or unfinished, for a NULL outcome. */
const char *status_of_call(const cJSON *outcome);
