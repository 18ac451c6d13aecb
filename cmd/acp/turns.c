/* Prompts, slash commands, steering, and the queue of turns. */
#include <stdlib.h>

#include "acp/blocks.h"
#include "acp/session.h"
#include "base/text.h"
#include "client/slash.h"

#define QUEUE_MAX 100
#define PLAN_NOTE \
	"For this message the workspace is read-only. Look into the matter, change nothing, and " \
	"answer with a plan."

const struct error turn_cancelled = { FAULT_CANCELLED, .text = "the turn was cancelled" };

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

static void report_queued_end(struct dialog *dialog, const struct turn_order *turn,
			      const struct error *failure)
{
	cJSON *params = about_session(dialog->id);

	json_add_string(params, "id", turn->id.text);
	if (!json_add_string(params, "stopReason", stop_reason(failure)))
		json_add_string(params, "error", failure->text);
	editor_send(dialog->editor, rpc_notification("_" EXTENSION "/queue/done", params));
}

/* Frees the turn. */
static void conclude(struct dialog *dialog, struct turn_order *turn, const struct error *failure)
{
	failure = turn->is_cancelled ? &turn_cancelled : failure;
	if (!turn->request)
		report_queued_end(dialog, turn, failure);
	else if (stop_reason(failure))
		editor_reply(dialog->editor, turn->request, describe_stop(stop_reason(failure)));
	else
		editor_fail(dialog->editor, turn->request, failure);
	cJSON_Delete(turn->request);
	cJSON_Delete(turn->parts);
	free(turn);
}

void end_turn(struct dialog *dialog, const struct error *failure)
{
	inquiry_close(dialog);
	narrate_turn_end(&dialog->narrator);
	conclude(dialog, TAKE(dialog->running), failure);
}

static struct turn_order *dequeue(struct turn_order **place)
{
	struct turn_order *turn = *place;

	*place = turn->next;
	return turn;
}

void drop_queue(struct dialog *dialog, const struct error *failure)
{
	while (dialog->queue)
		conclude(dialog, dequeue(&dialog->queue), failure);
}

void begin_turn(struct dialog *dialog)
{
	struct turn_order *turn = dialog->running = dequeue(&dialog->queue);

	if (!turn->parts) {
		agent_compact(&dialog->agent, turn->id.text);
		return;
	}
	if (!turn->request)
		narrate_blocks(&dialog->narrator, "user_message_chunk",
			       blocks_of_content(turn->parts, dialog->workspace));
	cJSON *parts = cJSON_Duplicate(turn->parts, true);

	if (dialog->given.only_plans) {
		cJSON *note = json_add_object(parts, NULL);

		json_add_string(note, "type", "file");
		json_add_string(note, "name", PLAN_NOTE_NAME);
		json_add_string(note, "text", PLAN_NOTE);
	}
	agent_prompt(&dialog->agent, turn->id.text, parts);
}

/* Takes the parts over. Refuses the request and returns NULL if the queue is full. */
static struct turn_order *enqueue(struct dialog *dialog, const cJSON *request, cJSON *parts)
{
	struct turn_order **end = &dialog->queue;
	size_t count = 0;

	for (; *end; end = &(*end)->next)
		count++;
	if (count == QUEUE_MAX) {
		editor_refuse(dialog->editor, request, RPC_INVALID_REQUEST,
			      "%d prompts are waiting already", QUEUE_MAX);
		cJSON_Delete(parts);
		return NULL;
	}
	*end = xmalloc(sizeof **end);
	**end = (struct turn_order){ .id = random_id(), .parts = parts };
	return *end;
}

static void enqueue_prompt(struct dialog *dialog, const cJSON *request, cJSON *parts)
{
	struct turn_order *turn = enqueue(dialog, request, parts);

	if (!turn)
		return;
	turn->request = cJSON_CreateObject();
	json_add_copy(turn->request, "id", json_get(request, "id"));
	dialog_advance(dialog);
}

static void cancel_running(struct dialog *dialog)
{
	dialog->running->is_cancelled = true;
	agent_cancel(&dialog->agent, dialog->running->id.text);
}

void take_cancel(struct dialog *dialog, const cJSON *request)
{
	if (dialog->running)
		cancel_running(dialog);
	drop_queue(dialog, &turn_cancelled);
	if (request)
		editor_reply(dialog->editor, request, NULL);
}

void cancel_request(struct dialog *dialog, const cJSON *request_id)
{
	struct turn_order **place = &dialog->queue;

	if (dialog->running &&
	    cJSON_Compare(json_get(dialog->running->request, "id"), request_id, true))
		cancel_running(dialog);
	while (*place && !cJSON_Compare(json_get((*place)->request, "id"), request_id, true))
		place = &(*place)->next;
	if (*place)
		conclude(dialog, dequeue(place), &turn_cancelled);
}

void announce_commands(struct dialog *dialog)
{
	cJSON *update = update_new("available_commands_update");
	cJSON *list = json_add_array(update, "availableCommands");

	for (const struct slash_command *command = slash_commands; command->name; command++) {
		cJSON *entry = json_add_object(list, NULL);

		json_add_string(entry, "name", command->name);
		json_add_string(entry, "description", command->help);
		if (command->hint)
			json_add_string(json_add_object(entry, "input"), "hint", command->hint);
	}
	narrate_update(&dialog->narrator, update);
}

static bool is_bare_command(const char *text, const char *command)
{
	return text_after(text, command) && text_is_blank(text + strlen(command));
}

/* A command does not wait for the turns before it. */
static void run_command(struct dialog *dialog, const cJSON *request, const char *text)
{
	AUTO_FREE char *model = xstrdup(agent_model(&dialog->agent));
	struct slash_call call = { .agent = &dialog->agent };

	if (is_bare_command(text, "/cancel"))
		take_cancel(dialog, NULL);
	if (slash_run(&call, text) == SLASH_EXIT) {
		dialog_halt(dialog);
		dialog_advance(dialog);
		buf_puts(&call.reply, "The tools have stopped. Another prompt starts them again.");
		if (dialog->launch.settings.no_session)
			buf_puts(&call.reply, " With --no-session, it begins a new conversation.");
	}
	cJSON *blocks = cJSON_CreateArray();

	json_add(blocks, NULL, call.reply.length > 0 ? verbatim_block(call.reply.data) : NULL);
	narrate_blocks(&dialog->narrator, "agent_message_chunk", blocks);
	buf_release(&call.reply);
	if (!text_equal(model, agent_model(&dialog->agent))) {
		drop_unfit_effort(dialog);
		announce_options(dialog);
	}
	editor_reply(dialog->editor, request, describe_stop("end_turn"));
}

/* Fails the request if its prompt is no good. */
static cJSON *read_prompt(struct dialog *dialog, const cJSON *request)
{
	struct error why;
	cJSON *parts = parts_of_blocks(parameter(request, "prompt"), dialog->workspace, &why);

	if (!parts)
		editor_fail(dialog->editor, request, &why);
	return parts;
}

void take_prompt(struct dialog *dialog, const cJSON *request)
{
	AUTO_JSON cJSON *parts = read_prompt(dialog, request);
	const char *text = json_get_string_or(json_first(parameter(request, "prompt")), "text", "");

	if (!parts)
		return;
	if (is_bare_command(text, "/compact"))
		enqueue_prompt(dialog, request, NULL);
	else if (slash_is_command(text))
		run_command(dialog, request, text);
	else
		enqueue_prompt(dialog, request, TAKE(parts));
}

void take_steer(struct dialog *dialog, const cJSON *request)
{
	AUTO_JSON cJSON *parts = read_prompt(dialog, request);

	if (!parts)
		return;
	if (!dialog->running || dialog->running->is_cancelled) {
		editor_refuse(dialog->editor, request, RPC_INVALID_REQUEST,
			      "no turn is running; send it as a prompt");
		return;
	}
	agent_steer(&dialog->agent, TAKE(parts));
	editor_reply(dialog->editor, request, NULL);
}

void queue_add(struct dialog *dialog, const cJSON *request)
{
	cJSON *parts = read_prompt(dialog, request);
	const struct turn_order *turn = parts ? enqueue(dialog, request, parts) : NULL;

	if (!turn)
		return;
	cJSON *result = cJSON_CreateObject();

	json_add_string(result, "id", turn->id.text);
	editor_reply(dialog->editor, request, result);
	dialog_advance(dialog);
}

void queue_list(struct dialog *dialog, const cJSON *request)
{
	cJSON *result = cJSON_CreateObject(), *list = json_add_array(result, "queue");
	AUTO_JSON cJSON *compact = cJSON_CreateString("/compact");

	for (const struct turn_order *turn = dialog->queue; turn; turn = turn->next) {
		cJSON *entry = json_add_object(list, NULL);

		json_add_string(entry, "id", turn->id.text);
		json_add(entry, "prompt",
			 blocks_of_content(turn->parts ?: compact, dialog->workspace));
	}
	editor_reply(dialog->editor, request, result);
}

void queue_remove(struct dialog *dialog, const cJSON *request)
{
	struct turn_order **place = &dialog->queue;

	while (*place && !text_equal((*place)->id.text, json_string(parameter(request, "id"))))
		place = &(*place)->next;
	if (!*place) {
		editor_refuse(dialog->editor, request, ACP_NOT_FOUND,
			      "no prompt with that \"id\" is waiting");
		return;
	}
	conclude(dialog, dequeue(place), &turn_cancelled);
	editor_reply(dialog->editor, request, NULL);
}
