/* Tells the editor of a session's events, live or stored, as session/update notifications. */
#pragma once

#include "acp/editor.h"
#include "base/random.h"
#include "base/table.h"

enum update_mode {
	UPDATES_LIVE,
	UPDATES_REPLAY,
	UPDATES_SILENT, /* sends nothing, but records the ids of calls */
};

/* The caller sets the first group, which is borrowed, and leaves the rest zero. */
struct updates {
	struct acp_editor *editor;
	const char *session_id, *workspace;
	enum update_mode mode;
	bool calls_await_approval;

	cJSON *open_calls;	 /* keyed by their ids in the events; the first is running */
	struct strings call_ids; /* all that the editor has been given */
	struct table call_id_index;
	struct random_id message_id, thought_id; /* empty between messages */
};

void updates_release(struct updates *updates);

void updates_send_event(struct updates *updates, const cJSON *event);
/* Fails the calls that have no result. A `result` event does so too. */
void updates_end_turn(struct updates *updates);

/* A whole message, as a list of blocks that is taken over. `kind` is that of its chunks. */
void updates_send_message(struct updates *updates, const char *kind, cJSON *blocks);
/* A remark to the user that is not part of the conversation. */
void updates_send_notice(struct updates *updates, const char *text);

/* The description of the open call with that id in the events, or NULL. */
cJSON *updates_find_call(const struct updates *updates, const char *id);

cJSON *update_new(const char *kind);
/* Frees the update. */
void updates_send(struct updates *updates, cJSON *update);

/* A file part of this name is our instruction to the model, and is not shown. */
#define PLAN_NOTE_NAME "(plan mode)"
