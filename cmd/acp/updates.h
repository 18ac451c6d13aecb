/* Tells the editor of a session's events, live or stored, as session/update notifications. */
#pragma once

#include "acp/editor.h"
#include "base/random.h"

enum narration {
	NARRATE_LIVE,
	NARRATE_REPLAY,
	NARRATE_SILENTLY, /* only to learn which ids of calls are taken */
};

/* The caller sets the first group, which is borrowed, and leaves the rest zero. */
struct narrator {
	struct editor *editor;
	const char *session_id, *workspace;
	enum narration manner;
	bool calls_await_approval;

	cJSON *open_calls; /* by the id in their events; the first is the one that runs */
	void *taken_ids;   /* for tsearch */
	struct random_id message_id, thought_id; /* empty between messages */
};

void narrator_release(struct narrator *narrator);

void narrate(struct narrator *narrator, const cJSON *event);
/* Fails the calls that have no result. A `result` event does so too. */
void narrate_turn_end(struct narrator *narrator);

/* A whole message, as a list of blocks that is taken over. `kind` is that of its chunks. */
void narrate_blocks(struct narrator *narrator, const char *kind, cJSON *blocks);
/* News that is no part of the conversation. */
void narrate_notice(struct narrator *narrator, const char *text);

/* The description of the open call with that id in the events, or NULL. */
cJSON *narrator_find_call(const struct narrator *narrator, const char *id);

cJSON *update_new(const char *kind);
/* Takes it over. */
void narrate_update(struct narrator *narrator, cJSON *update);

/* A file part of this name is our own word to the model, and is not shown. */
#define PLAN_NOTE_NAME "(plan mode)"
