#include "acp/turns.h"

#include <stdlib.h>

#include "acp/blocks.h"
#include "acp/choices.h"
#include "base/text.h"
#include "client/slash.h"

#define QUEUE_MAX 100
#define PLAN_NOTE \
	"For this message the workspace is read-only. Look into the matter, change nothing, and " \
	"answer with a plan."

const struct error turns_cancelled_error = { FAULT_CANCELLED, .text = "the turn was cancelled" };

/* NULL for a failure that the protocol has no word for. */
static const char *stop_reason(const struct error *failure)
{
	if (!failure)
		return "end_turn";
	switch (failure->fault) {
	case FAULT_CANCELLED:
		return "cancelled";
	case FAULT_STEP_LIMIT:
		return "max_turn_requests";
	case FAULT_TOKEN_LIMIT:
	case FAULT_OUTPUT_TRUNCATED:
		return "max_tokens";
	case FAULT_REFUSED:
		return "refusal";
	default:
		return NULL;
	}
}

static cJSON *describe_stop(const char *reason)
{
	cJSON *result = cJSON_CreateObject();

	json_add_string(result, "stopReason", reason);
	return result;
}

static void send_queue_done(struct acp_session *session, const struct queued_turn *turn,
			    const struct error *failure)
{
	cJSON *params = editor_session_params(session->id);

	json_add_string(params, "id", turn->id.text);
	if (!json_add_string(params, "stopReason", stop_reason(failure)))
		json_add_string(params, "error", failure->text);
	editor_send(session->editor, rpc_notification("_" EXTENSION "/queue/done", params));
}

/* Tells the editor how the turn ended, and frees it. */
static void finish_turn(struct acp_session *session, struct queued_turn *turn,
			const struct error *failure)
{
	failure = turn->is_cancelled ? &turns_cancelled_error : failure;
	if (!turn->request)
		send_queue_done(session, turn, failure);
	else if (stop_reason(failure))
		editor_reply(session->editor, turn->request, describe_stop(stop_reason(failure)));
	else
		editor_fail(session->editor, turn->request, failure);
	cJSON_Delete(turn->request);
	cJSON_Delete(turn->parts);
	free(turn);
}

void turns_finish_running(struct acp_session *session, const struct error *failure)
{
	permission_request_close(&session->permission_request);
	updates_end_turn(&session->updates);
	finish_turn(session, TAKE(session->running), failure);
}

static struct queued_turn *dequeue(struct queued_turn **place)
{
	struct queued_turn *turn = *place;

	*place = turn->next;
	return turn;
}

void turns_drop_queue(struct acp_session *session, const struct error *failure)
{
	while (session->queue)
		finish_turn(session, dequeue(&session->queue), failure);
}

void turns_start_next(struct acp_session *session)
{
	struct queued_turn *turn = session->running = dequeue(&session->queue);

	if (!turn->parts) {
		agent_compact(&session->agent, turn->id.text);
		return;
	}
	if (!turn->request)
		updates_send_message(&session->updates, "user_message_chunk",
				     blocks_from_content(turn->parts, session->workspace));
	cJSON *parts = cJSON_Duplicate(turn->parts, true);

	if (session->given.is_plan_mode) {
		cJSON *note = json_add_object(parts, NULL);

		json_add_string(note, "type", "file");
		json_add_string(note, "name", PLAN_NOTE_NAME);
		json_add_string(note, "text", PLAN_NOTE);
	}
	agent_prompt(&session->agent, turn->id.text, parts);
}

struct queued_turn *turns_enqueue(struct acp_session *session, const cJSON *request, cJSON *parts)
{
	struct queued_turn **end = &session->queue;
	size_t count = 0;

	for (; *end; end = &(*end)->next)
		count++;
	if (count == QUEUE_MAX) {
		editor_refuse(session->editor, request, RPC_INVALID_REQUEST,
			      "%d prompts are waiting already", QUEUE_MAX);
		cJSON_Delete(parts);
		return NULL;
	}
	*end = xmalloc(sizeof **end);
	**end = (struct queued_turn){ .id = random_id(), .parts = parts };
	return *end;
}

static void enqueue_prompt(struct acp_session *session, const cJSON *request, cJSON *parts)
{
	struct queued_turn *turn = turns_enqueue(session, request, parts);

	if (!turn)
		return;
	turn->request = cJSON_CreateObject();
	json_add_copy(turn->request, "id", json_get(request, "id"));
	acp_session_advance(session);
}

static void cancel_running(struct acp_session *session)
{
	session->running->is_cancelled = true;
	agent_cancel(&session->agent, session->running->id.text);
}

void turns_cancel(struct acp_session *session, const cJSON *request)
{
	if (session->running)
		cancel_running(session);
	turns_drop_queue(session, &turns_cancelled_error);
	if (request)
		editor_reply(session->editor, request, NULL);
}

void turns_cancel_request(struct acp_session *session, const cJSON *request_id)
{
	struct queued_turn **place = &session->queue;

	if (session->running &&
	    cJSON_Compare(json_get(session->running->request, "id"), request_id, true))
		cancel_running(session);
	while (*place && !cJSON_Compare(json_get((*place)->request, "id"), request_id, true))
		place = &(*place)->next;
	if (*place)
		turns_remove(session, place);
}

void turns_send_commands(struct acp_session *session)
{
	cJSON *update = update_new("available_commands_update");
	cJSON *list = json_add_array(update, "availableCommands");

	for (const struct slash_command *command = slash_commands; command->name; command++) {
		if (text_equal(command->name, "new"))
			continue;
		cJSON *entry = json_add_object(list, NULL);

		json_add_string(entry, "name", command->name);
		json_add_string(entry, "description", command->help);
		if (command->hint)
			json_add_string(json_add_object(entry, "input"), "hint", command->hint);
	}
	updates_send(&session->updates, update);
}

static bool is_bare_command(const char *text, const char *command)
{
	return text_after(text, command) && text_is_blank(text + strlen(command));
}

/* A command does not wait for the turns before it. */
static void run_command(struct acp_session *session, const cJSON *request, const char *text)
{
	AUTO_FREE char *model = xstrdup(agent_model(&session->agent));
	struct slash_call call = { .agent = &session->agent };

	if (is_bare_command(text, "/cancel"))
		turns_cancel(session, NULL);
	enum slash_outcome outcome = slash_run(&call, text);

	if (outcome == SLASH_NEW)
		buf_puts(&call.reply, "The editor keeps the conversations; start a new one there.");
	if (outcome == SLASH_EXIT) {
		acp_session_stop(session);
		acp_session_advance(session);
		buf_puts(&call.reply, "The tools have stopped. Another prompt starts them again.");
		if (session->settings.run.no_session)
			buf_puts(&call.reply, " With --no-session, it begins a new conversation.");
	}
	cJSON *blocks = cJSON_CreateArray();

	json_add(blocks, NULL, call.reply.length > 0 ? block_verbatim(call.reply.data) : NULL);
	updates_send_message(&session->updates, "agent_message_chunk", blocks);
	buf_release(&call.reply);
	if (!text_equal(model, agent_model(&session->agent))) {
		choices_reset_unsupported_effort(session);
		choices_send_options(session);
	}
	editor_reply(session->editor, request, describe_stop("end_turn"));
}

/* If the prompt is malformed, fails the request and returns NULL. */
static cJSON *read_prompt(struct acp_session *session, const cJSON *request)
{
	struct error why;
	cJSON *parts = blocks_to_parts(editor_param(request, "prompt"), session->workspace, &why);

	if (!parts)
		editor_fail(session->editor, request, &why);
	return parts;
}

void turns_prompt(struct acp_session *session, const cJSON *request)
{
	AUTO_JSON cJSON *parts = read_prompt(session, request);
	const char *text =
		json_get_string_or(json_first(editor_param(request, "prompt")), "text", "");

	if (!parts)
		return;
	if (is_bare_command(text, "/compact"))
		enqueue_prompt(session, request, NULL);
	else if (slash_is_command(text))
		run_command(session, request, text);
	else
		enqueue_prompt(session, request, TAKE(parts));
}

bool turns_send_steer(struct acp_session *session, const cJSON *request, const cJSON *parts)
{
	if (!session->running || session->running->is_cancelled) {
		editor_refuse(session->editor, request, RPC_INVALID_REQUEST,
			      "no turn is running; send it as a prompt");
		return false;
	}
	agent_steer(&session->agent, cJSON_Duplicate(parts, true));
	return true;
}

void turns_steer(struct acp_session *session, const cJSON *request)
{
	AUTO_JSON cJSON *parts = read_prompt(session, request);

	if (parts && turns_send_steer(session, request, parts))
		editor_reply(session->editor, request, NULL);
}

void turns_queue_add(struct acp_session *session, const cJSON *request)
{
	cJSON *parts = read_prompt(session, request);
	const struct queued_turn *turn = parts ? turns_enqueue(session, request, parts) : NULL;

	if (!turn)
		return;
	cJSON *result = cJSON_CreateObject();

	json_add_string(result, "id", turn->id.text);
	editor_reply(session->editor, request, result);
	acp_session_advance(session);
}

void turns_queue_list(struct acp_session *session, const cJSON *request)
{
	cJSON *result = cJSON_CreateObject(), *list = json_add_array(result, "queue");
	AUTO_JSON cJSON *compact = cJSON_CreateString("/compact");

	for (const struct queued_turn *turn = session->queue; turn; turn = turn->next) {
		cJSON *entry = json_add_object(list, NULL);

		json_add_string(entry, "id", turn->id.text);
		json_add(entry, "prompt",
			 blocks_from_content(turn->parts ?: compact, session->workspace));
	}
	editor_reply(session->editor, request, result);
}

struct queued_turn **turns_find(struct acp_session *session, const char *id)
{
	struct queued_turn **place = &session->queue;

	while (*place && !text_equal((*place)->id.text, id))
		place = &(*place)->next;
	return place;
}

void turns_remove(struct acp_session *session, struct queued_turn **place)
{
	finish_turn(session, dequeue(place), &turns_cancelled_error);
}

void turns_queue_remove(struct acp_session *session, const cJSON *request)
{
	struct queued_turn **place = turns_find(session, json_string(editor_param(request, "id")));

	if (!*place) {
		editor_refuse(session->editor, request, ACP_NOT_FOUND,
			      "no prompt with that \"id\" is waiting");
		return;
	}
	turns_remove(session, place);
	editor_reply(session->editor, request, NULL);
}
