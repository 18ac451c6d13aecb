#include "acp/updates.h"

#include <search.h>
#include <stdlib.h>

#include "acp/blocks.h"
#include "acp/calls.h"
#include "base/text.h"
#include "ui/phrase.h"

#define MESSAGE "agent_message_chunk"
#define THOUGHT "agent_thought_chunk"

void narrator_release(struct narrator *narrator)
{
	json_release(&narrator->open_calls);
	tdestroy(TAKE(narrator->taken_ids), free);
}

cJSON *update_new(const char *kind)
{
	cJSON *update = cJSON_CreateObject();

	json_add_string(update, "sessionUpdate", kind);
	return update;
}

void narrate_update(struct narrator *narrator, cJSON *update)
{
	AUTO_JSON cJSON *params = about_session(narrator->session_id);

	json_add(params, "update", update);
	if (narrator->manner != NARRATE_SILENTLY)
		editor_send(narrator->editor, rpc_notification("session/update", TAKE(params)));
}

static void send_chunk(struct narrator *narrator, const char *kind, const char *id, cJSON *block)
{
	cJSON *update = update_new(kind);

	json_add_string(update, "messageId", id);
	json_add(update, "content", block);
	narrate_update(narrator, update);
}

void narrate_blocks(struct narrator *narrator, const char *kind, cJSON *blocks)
{
	struct random_id id = random_id();

	while (blocks->child)
		send_chunk(narrator, kind, id.text, cJSON_DetachItemFromArray(blocks, 0));
	cJSON_Delete(blocks);
}

void narrate_notice(struct narrator *narrator, const char *text)
{
	if (!narrator->editor->shows_notices || narrator->manner != NARRATE_LIVE) {
		AUTO_FREE char *paragraph = xasprintf("%s\n\n", text);

		send_chunk(narrator, THOUGHT, random_id().text, text_block(paragraph));
		return;
	}
	cJSON *update = update_new("notice");

	json_add_string(update, "severity", "info");
	json_add_string(update, "title", text);
	narrate_update(narrator, update);
}

static void end_message(struct narrator *narrator)
{
	narrator->message_id = narrator->thought_id = (struct random_id){ 0 };
}

static void on_delta(struct narrator *narrator, const cJSON *event)
{
	bool is_thought = json_member_is(event, "kind", "reasoning");
	struct random_id *id = is_thought ? &narrator->thought_id : &narrator->message_id;

	if (!*id->text)
		*id = random_id();
	send_chunk(narrator, is_thought ? THOUGHT : MESSAGE, id->text,
		   text_block(json_get_string_or(event, "text", "")));
}

/* The editor shows what it sends as a prompt by itself. */
static void on_user_message(struct narrator *narrator, const cJSON *event)
{
	bool steers = json_member_is(event, "purpose", "steer");

	if (!steers && (json_get(event, "origin") || narrator->manner == NARRATE_LIVE))
		return;
	const cJSON *content = json_get(event, "content");
	cJSON *blocks = blocks_of_content(content, narrator->workspace);

	if (json_first(content) && json_member_is(content->child->prev, "name", PLAN_NOTE_NAME))
		cJSON_Delete(cJSON_DetachItemViaPointer(blocks, blocks->child->prev));
	narrate_blocks(narrator, "user_message_chunk", blocks);
}

static void on_message(struct narrator *narrator, const cJSON *event)
{
	const char *role = json_get_string(event, "role");

	if (text_equal(role, "user"))
		on_user_message(narrator, event);
	if (!text_equal(role, "assistant"))
		return;
	if (!*narrator->thought_id.text)
		narrate_blocks(
			narrator, THOUGHT,
			blocks_of_content(json_get(event, "reasoning"), narrator->workspace));
	if (!*narrator->message_id.text)
		narrate_blocks(narrator, MESSAGE,
			       blocks_of_content(json_get(event, "content"), narrator->workspace));
	end_message(narrator);
}

/* Chunks cannot be taken back, so the next try is a message of its own. */
static void on_retry(struct narrator *narrator, const cJSON *event)
{
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%s; ", json_get_string_or(event, "reason", "the request failed"));
	phrase_retry(&text, event);
	if (json_get_string(event, "model"))
		buf_printf(&text, ", with %s", json_get_string(event, "model"));
	buf_puts(&text, *narrator->message_id.text ? ". The reply above is void." : "");
	end_message(narrator);
	if (narrator->manner == NARRATE_LIVE)
		narrate_notice(narrator, text.data);
}

static int compare_ids(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* The editor needs ids that are unique in the session, and some servers count anew at each step. */
static const char *claim_id(struct narrator *narrator, const char *wanted)
{
	char *id = tfind(wanted, &narrator->taken_ids, compare_ids) ?
			   xasprintf("%s-%s", wanted, random_id().text) :
			   xstrdup(wanted);

	tsearch(id, &narrator->taken_ids, compare_ids);
	return id;
}

cJSON *narrator_find_call(const struct narrator *narrator, const char *id)
{
	return id ? (cJSON *)json_get(narrator->open_calls, id) : NULL;
}

static void announce_call(struct narrator *narrator, const cJSON *call)
{
	cJSON *update = update_new("tool_call");

	JSON_EACH(member, call)
		json_add_borrowed(update, member->string, member);
	narrate_update(narrator, update);
}

/* Returns the update, for the caller to send. */
static cJSON *set_status(cJSON *call, const char *status)
{
	cJSON *update = update_new("tool_call_update");

	json_remove(call, "status");
	json_add_string(call, "status", status);
	json_add_copy(update, "toolCallId", json_get(call, "toolCallId"));
	json_add_string(update, "status", status);
	return update;
}

static void begin_call(struct narrator *narrator, cJSON *call)
{
	if (narrator->manner == NARRATE_LIVE && json_member_is(call, "status", "pending"))
		narrate_update(narrator, set_status(call, "in_progress"));
}

/* No event says that a call has begun, but calls run in order. */
static void begin_next_call(struct narrator *narrator)
{
	cJSON *next = narrator->open_calls->child;

	if (!narrator->calls_await_approval || call_only_looks(next))
		begin_call(narrator, next);
}

static void on_call(struct narrator *narrator, const cJSON *event, const char *id)
{
	cJSON *call = call_describe(event, narrator->workspace);

	narrator->open_calls = narrator->open_calls ?: cJSON_CreateObject();
	json_add_string(call, "toolCallId", claim_id(narrator, id));
	json_add_string(call, "status", "pending");
	announce_call(narrator, call);
	json_remove(narrator->open_calls, id);
	json_add(narrator->open_calls, id, call);
	begin_next_call(narrator);
}

static void end_call(struct narrator *narrator, cJSON *call, const cJSON *outcome)
{
	bool succeeded = json_member_is(outcome, "status", "ok");
	cJSON *update = set_status(call, succeeded ? "completed" : "failed");

	call_add_outcome(call, json_get(outcome, "content"), succeeded);
	json_add(update, "content", json_take(call, "content"));
	json_add(update, "locations", json_take(call, "locations"));
	narrate_update(narrator, update);
	cJSON_Delete(cJSON_DetachItemViaPointer(narrator->open_calls, call));
}

void narrate_turn_end(struct narrator *narrator)
{
	while (json_first(narrator->open_calls))
		end_call(narrator, narrator->open_calls->child, NULL);
	end_message(narrator);
}

/* A delegate's calls are shown beside ours, under the ids that its requests for approval have. */
static void follow_call(struct narrator *narrator, const cJSON *event, const char *prefix)
{
	const char *type = json_get_string(event, "type");
	AUTO_FREE char *id = xasprintf("%s%s", prefix, json_get_string_or(event, "id", ""));
	cJSON *call = narrator_find_call(narrator, id);

	if (text_equal(type, "tool_call")) {
		on_call(narrator, event, id);
	} else if (text_equal(type, "child")) {
		AUTO_FREE char *inner = xasprintf("%s/", id);

		begin_call(narrator, call);
		follow_call(narrator, json_get(event, "event"), inner);
	} else if (call && text_equal(type, "tool_result")) {
		end_call(narrator, call, event);
		begin_next_call(narrator);
	} else if (call && text_equal(type, "file_change")) {
		call_add_location(call, json_get_string_or(event, "path", "."),
				  narrator->workspace);
	} else if (text_equal(type, "permission_reply") &&
		   !json_member_is(event, "decision", "no")) {
		begin_call(narrator, call);
	}
}

static void on_todo(struct narrator *narrator, const cJSON *event)
{
	cJSON *update = update_new("plan"), *entries = json_add_array(update, "entries");

	JSON_EACH(item, json_get(event, "items")) {
		cJSON *entry = json_add_object(entries, NULL);

		json_add_string(entry, "content", json_get_string_or(item, "text", ""));
		json_add_string(entry, "priority", "medium");
		json_add_string(entry, "status", json_get_string_or(item, "status", "pending"));
	}
	narrate_update(narrator, update);
}

static void on_check(struct narrator *narrator, const cJSON *event)
{
	AUTO_JSON cJSON *call = cJSON_CreateObject();
	AUTO_FREE char *title =
		xasprintf("Check: %s", json_get_string_or(event, "command", "the schema"));
	bool passed = json_member_is(event, "status", "passed");

	json_add_string(call, "toolCallId", claim_id(narrator, "check"));
	json_add_string(call, "title", title);
	json_add_string(call, "kind", "execute");
	json_add_string(call, "status", passed ? "completed" : "failed");
	call_add_outcome(call, json_get(event, "output"), passed);
	announce_call(narrator, call);
}

static void on_compaction(struct narrator *narrator, const cJSON *event)
{
	if (!narrator->editor->shows_compaction) {
		narrate_notice(narrator, "The conversation was made shorter for the model.");
		return;
	}
	cJSON *update = update_new("compaction_update");

	json_add_string(update, "compactionId", random_id().text);
	json_add_string(update, "status", "completed");
	json_add(update, "summary",
		 blocks_of_content(json_get(event, "summary"), narrator->workspace));
	narrate_update(narrator, update);
}

void narrate(struct narrator *narrator, const cJSON *event)
{
	static const struct {
		const char *type;
		void (*handle)(struct narrator *, const cJSON *);
	} handlers[] = {
		{ "delta", on_delta }, { "message", on_message }, { "retry", on_retry },
		{ "todo", on_todo },   { "check", on_check },	  { "compaction", on_compaction },
	};
	const char *type = json_get_string(event, "type");

	for (size_t i = 0; i < COUNT_OF(handlers); i++) {
		if (text_equal(type, handlers[i].type)) {
			handlers[i].handle(narrator, event);
			return;
		}
	}
	/* A stored turn whose run was killed has no result. */
	if (text_equal(type, "result") || text_equal(type, "turn"))
		narrate_turn_end(narrator);
	else
		follow_call(narrator, event, "");
}
