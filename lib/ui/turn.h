/* What is known about the turn in progress. A turn is one prompt and the work that answers it. */
#pragma once

#include "event/event.h"

struct changed_file {
	char *path;
	const char *change; /* create, modify or delete, for the turn as a whole */
	bool is_new;
	int64_t added, removed;
};

struct turn {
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

	struct changed_file **files; /* in the order of their first change */
	size_t file_count;
	void *file_index;
};

/* Forgets the last turn's work. Its run_start holds until another comes. */
void turn_begin(struct turn *turn);
void turn_release(struct turn *turn);

/* Takes note of any event of an open turn, but for tool_result. */
void turn_note(struct turn *turn, const struct event *event);
/* Hands over the waiting call with this id, or with NULL the oldest. NULL if there is none. */
cJSON *turn_take_call(struct turn *turn, const char *id);

/* Stands in for a result that never came: a success if `failure` is NULL. It has no output. */
cJSON *turn_result(const struct turn *turn, const struct error *failure);
/* A member that both a result and a run_start may have. The result may be NULL. */
const char *turn_fact(const struct turn *turn, const cJSON *result, const char *key);
/* -1 if unknown. */
int64_t turn_duration(const struct turn *turn, const cJSON *result);

/* A member that counts something; -1 if it is absent or absurd. Sums of these do not overflow. */
int64_t count_of(const cJSON *object, const char *key);
/* All the tokens of a `usage` object; -1 if unknown. */
int64_t usage_total(const cJSON *usage);
