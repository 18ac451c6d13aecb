#include "acp/updates.h"

#include "acp/blocks.h"
#include "acp/calls.h"
#include "base/text.h"
#include "client/undo.h"
#include "ui/phrase.h"
#include "ui/remark.h"

#define MESSAGE "agent_message_chunk"
#define THOUGHT "agent_thought_chunk"

void updates_release(struct updates *updates)
{
	json_release(&updates->open_calls);
	table_release(&updates->call_id_index);
	strings_release(&updates->call_ids);
}

cJSON *update_new(const char *kind)
{
	cJSON *update = cJSON_CreateObject();

	json_add_string(update, "sessionUpdate", kind);
	return update;
}

void updates_send(struct updates *updates, cJSON *update)
{
	AUTO_JSON cJSON *params = editor_session_params(updates->session_id);

	json_add(params, "update", update);
	if (updates->mode != UPDATES_SILENT)
		editor_send(updates->editor, rpc_notification("session/update", TAKE(params)));
}

static void send_chunk(struct updates *updates, const char *kind, const char *id, cJSON *block)
{
	cJSON *update = update_new(kind);

	json_add_string(update, "messageId", id);
	json_add(update, "content", block);
	updates_send(updates, update);
}

void updates_send_message(struct updates *updates, const char *kind, cJSON *blocks)
{
	struct random_id id = random_id();

	while (blocks->child)
		send_chunk(updates, kind, id.text, cJSON_DetachItemFromArray(blocks, 0));
	cJSON_Delete(blocks);
}

void updates_send_notice(struct updates *updates, const char *text)
{
	if (!updates->editor->shows_notices || updates->mode != UPDATES_LIVE) {
		AUTO_FREE char *paragraph = xasprintf("%s\n\n", text);

		send_chunk(updates, THOUGHT, random_id().text, block_text(paragraph));
		return;
	}
	cJSON *update = update_new("notice");

	json_add_string(update, "severity", "info");
	json_add_string(update, "title", text);
	updates_send(updates, update);
}

static void end_message(struct updates *updates)
{
	updates->message_id = updates->thought_id = (struct random_id){ 0 };
}

static void on_delta(struct updates *updates, const cJSON *event)
{
	bool is_thought = json_member_is(event, "kind", "reasoning");
	struct random_id *id = is_thought ? &updates->thought_id : &updates->message_id;

	if (!*id->text)
		*id = random_id();
	send_chunk(updates, is_thought ? THOUGHT : MESSAGE, id->text,
		   block_text(json_get_string_or(event, "text", "")));
}

/* The editor shows its own prompts, so a live one is not echoed. */
static void on_user_message(struct updates *updates, const cJSON *event)
{
	bool steers = json_member_is(event, "purpose", "steer");

	if (!steers && (json_get(event, "origin") || updates->mode == UPDATES_LIVE))
		return;
	const cJSON *content = json_get(event, "content");
	cJSON *blocks = blocks_from_content(content, updates->workspace);

	/* Our notes to the model are the last parts. */
	JSON_EACH(part, content)
		if (json_member_is(part, "name", PLAN_NOTE_NAME) ||
		    json_member_is(part, "name", UNDO_NOTE_NAME))
			cJSON_Delete(cJSON_DetachItemViaPointer(blocks, blocks->child->prev));
	updates_send_message(updates, "user_message_chunk", blocks);
}

static void on_message(struct updates *updates, const cJSON *event)
{
	const char *role = json_get_string(event, "role");

	if (text_equal(role, "user"))
		on_user_message(updates, event);
	if (!text_equal(role, "assistant"))
		return;
	if (!*updates->thought_id.text)
		updates_send_message(
			updates, THOUGHT,
			blocks_from_content(json_get(event, "reasoning"), updates->workspace));
	if (!*updates->message_id.text)
		updates_send_message(
			updates, MESSAGE,
			blocks_from_content(json_get(event, "content"), updates->workspace));
	end_message(updates);
}

/* Chunks cannot be taken back, so the next try is a message of its own. */
static void on_retry(struct updates *updates, const cJSON *event)
{
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%s; ", json_get_string_or(event, "reason", "the request failed"));
	phrase_retry(&text, event);
	if (json_get_string(event, "model"))
		buf_printf(&text, ", with %s", json_get_string(event, "model"));
	buf_puts(&text, *updates->message_id.text ? ". The reply above is void." : "");
	end_message(updates);
	if (updates->mode == UPDATES_LIVE)
		updates_send_notice(updates, text.data);
}

/* The editor needs ids that are unique in the session, and some servers count anew at each step. */
static const char *unique_call_id(struct updates *updates, const char *wanted)
{
	if (table_get(&updates->call_id_index, wanted))
		strings_addf(&updates->call_ids, "%s-%s", wanted, random_id().text);
	else
		strings_add(&updates->call_ids, wanted);
	const char *id = updates->call_ids.items[updates->call_ids.count - 1];

	table_put(&updates->call_id_index, id, id);
	return id;
}

cJSON *updates_find_call(const struct updates *updates, const char *id)
{
	return id ? (cJSON *)json_get(updates->open_calls, id) : NULL;
}

static void send_call(struct updates *updates, const cJSON *call)
{
	cJSON *update = update_new("tool_call");

	JSON_EACH(member, call)
		json_add_borrowed(update, member->string, member);
	updates_send(updates, update);
}

/* Returns the update, for the caller to send. */
static cJSON *set_status(cJSON *call, const char *status)
{
	cJSON *update = update_new("tool_call_update");

	json_set(call, "status", cJSON_CreateString(status));
	json_add_copy(update, "toolCallId", json_get(call, "toolCallId"));
	json_add_string(update, "status", status);
	return update;
}

static void begin_call(struct updates *updates, cJSON *call)
{
	if (updates->mode == UPDATES_LIVE && json_member_is(call, "status", "pending"))
		updates_send(updates, set_status(call, "in_progress"));
}

/* No event says that a call has begun, but calls run in order. */
static void begin_next_call(struct updates *updates)
{
	cJSON *next = updates->open_calls->child;

	if (!updates->calls_await_approval || call_is_read_only(next))
		begin_call(updates, next);
}

static void on_call(struct updates *updates, const cJSON *event, const char *id)
{
	cJSON *call = call_describe(event, updates->workspace);

	updates->open_calls = updates->open_calls ?: cJSON_CreateObject();
	json_add_string(call, "toolCallId", unique_call_id(updates, id));
	json_add_string(call, "status", "pending");
	send_call(updates, call);
	json_set(updates->open_calls, id, call);
	begin_next_call(updates);
}

static void end_call(struct updates *updates, cJSON *call, const cJSON *outcome)
{
	bool succeeded = json_member_is(outcome, "status", "ok");
	cJSON *update = set_status(call, succeeded ? "completed" : "failed");

	call_add_outcome(call, json_get(outcome, "content"), succeeded);
	json_add(update, "content", json_take(call, "content"));
	json_add(update, "locations", json_take(call, "locations"));
	updates_send(updates, update);
	cJSON_Delete(cJSON_DetachItemViaPointer(updates->open_calls, call));
}

void updates_end_turn(struct updates *updates)
{
	while (json_first(updates->open_calls))
		end_call(updates, updates->open_calls->child, NULL);
	end_message(updates);
}

/* A delegate's calls are shown beside ours, under the ids that its requests for approval have. */
static void follow_call(struct updates *updates, const cJSON *event, const char *prefix)
{
	const char *type = json_get_string(event, "type");
	AUTO_FREE char *id = xasprintf("%s%s", prefix, json_get_string_or(event, "id", ""));
	cJSON *call = updates_find_call(updates, id);

	if (text_equal(type, "tool_call")) {
		on_call(updates, event, id);
	} else if (text_equal(type, "child")) {
		AUTO_FREE char *inner = xasprintf("%s/", id);

		begin_call(updates, call);
		follow_call(updates, json_get(event, "event"), inner);
	} else if (call && text_equal(type, "tool_result")) {
		end_call(updates, call, event);
		begin_next_call(updates);
	} else if (call && text_equal(type, "file_change")) {
		call_add_location(call, json_get_string_or(event, "path", "."), updates->workspace);
	} else if (text_equal(type, "permission_reply") &&
		   !json_member_is(event, "decision", "no")) {
		begin_call(updates, call);
	}
}

static void on_todo(struct updates *updates, const cJSON *event)
{
	cJSON *update = update_new("plan"), *entries = json_add_array(update, "entries");

	JSON_EACH(item, json_get(event, "items")) {
		cJSON *entry = json_add_object(entries, NULL);

		json_add_string(entry, "content", json_get_string_or(item, "text", ""));
		json_add_string(entry, "priority", "medium");
		json_add_string(entry, "status", json_get_string_or(item, "status", "pending"));
	}
	updates_send(updates, update);
}

static void on_check(struct updates *updates, const cJSON *event)
{
	AUTO_JSON cJSON *call = cJSON_CreateObject();
	AUTO_FREE char *title =
		xasprintf("Check: %s", json_get_string_or(event, "command", "the schema"));
	bool passed = json_member_is(event, "status", "passed");

	json_add_string(call, "toolCallId", unique_call_id(updates, "check"));
	json_add_string(call, "title", title);
	json_add_string(call, "kind", "execute");
	json_add_string(call, "status", passed ? "completed" : "failed");
	call_add_outcome(call, json_get(event, "output"), passed);
	send_call(updates, call);
}

static void on_compaction(struct updates *updates, const cJSON *event)
{
	if (!updates->editor->shows_compaction) {
		updates_send_notice(updates, "The conversation was made shorter for the model.");
		return;
	}
	cJSON *update = update_new("compaction_update");

	json_add_string(update, "compactionId", random_id().text);
	json_add_string(update, "status", "completed");
	json_add(update, "summary",
		 blocks_from_content(json_get(event, "summary"), updates->workspace));
	updates_send(updates, update);
}

/* An editor shows a thought as Markdown, so there the detail goes in a code block. */
static void send_remark(void *context, const struct remark *remark)
{
	struct updates *updates = context;
	bool is_notice = updates->editor->shows_notices && updates->mode == UPDATES_LIVE;
	AUTO_JSON cJSON *code = block_verbatim(remark->detail);
	AUTO_FREE char *text =
		xasprintf("%s:%c%s", remark->label, is_notice ? ' ' : '\n',
			  is_notice ? remark->detail : json_get_string(code, "text"));

	updates_send_notice(updates, text);
}

void updates_send_event(struct updates *updates, const cJSON *event)
{
	static const struct {
		const char *type;
		void (*handle)(struct updates *, const cJSON *);
	} handlers[] = {
		{ "delta", on_delta }, { "message", on_message }, { "retry", on_retry },
		{ "todo", on_todo },   { "check", on_check },	  { "compaction", on_compaction },
	};
	const char *type = json_get_string(event, "type");

	for (size_t i = 0; i < COUNT_OF(handlers); i++) {
		if (text_equal(type, handlers[i].type)) {
			handlers[i].handle(updates, event);
			return;
		}
	}
	remarks_show(event, send_remark, updates);
	/* A stored turn whose run was killed has no result. */
	if (text_equal(type, "result") || text_equal(type, "turn"))
		updates_end_turn(updates);
	else
		follow_call(updates, event, "");
}
