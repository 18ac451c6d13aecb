#include "acp/session.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>

#include "acp/blocks.h"
#include "acp/saved_permissions.h"
#include "base/random.h"
#include "base/text.h"
#include "client/flags.h"
#include "event/result.h"
#include "store/session_dir.h"

struct dialog *dialog_new(struct editor *editor, const char *id, const char *workspace,
			  const struct strings *flags, const cJSON *servers, struct error *why)
{
	struct dialog *dialog = xmalloc(sizeof *dialog);

	*dialog = (struct dialog){ .editor = editor,
				   .id = xstrdup(id),
				   .workspace = xstrdup(workspace) };
	dialog->narrator = (struct narrator){ editor, dialog->id, dialog->workspace };
	if (launch_prepare(&dialog->launch, flags, workspace, servers, why) < 0) {
		dialog_free(dialog);
		return NULL;
	}
	dialog->wanted.permission = dialog->launch.settings.policy.mode;
	return dialog;
}

void dialog_free(struct dialog *dialog)
{
	agent_release(&dialog->agent);
	launch_release(&dialog->launch);
	narrator_release(&dialog->narrator);
	json_release(&dialog->history);
	free(dialog->id);
	free(dialog->workspace);
	free(dialog);
}

static void answer_waiters(struct dialog *dialog, const struct error *failure)
{
	for (size_t i = 0; i < dialog->waiter_count; i++) {
		AUTO_JSON cJSON *request = dialog->waiters[i].request;

		if (failure)
			editor_fail(dialog->editor, request, failure);
		else
			dialog->waiters[i].answer(dialog, request);
	}
	free(TAKE(dialog->waiters));
	dialog->waiter_count = 0;
}

void dialog_await(struct dialog *dialog, const cJSON *request, dialog_handler *answer)
{
	*PUSH(dialog->waiters, dialog->waiter_count) =
		(struct waiter){ cJSON_Duplicate(request, true), answer };
	dialog_advance(dialog);
}

static void stop_child(struct dialog *dialog)
{
	const struct child *child = &dialog->agent.child.process;

	/* If its stdout were closed first, it would store the turn as failed, not as cancelled. */
	if (dialog->running && child->pid > 0 && kill(child->pid, SIGTERM) == 0)
		poll(&(struct pollfd){ .fd = child->out_fd }, 1, SECOND_MS);
	agent_stop(&dialog->agent);
	dialog->is_ready = false;
}

void dialog_store_rights(struct dialog *dialog)
{
	struct error why;

	if (restraint_store(dialog->id, dialog->wanted, dialog->launch.settings.policy.mode,
			    &why) == 0)
		return;
	error_prefix(&why, "This mode will not outlast the editor");
	narrate_notice(&dialog->narrator, why.text);
}

/* Rights that cannot be had are given up, and the editor is told so. */
static void fail_start(struct dialog *dialog, struct error *why)
{
	stop_child(dialog);
	if (why->fault == FAULT_BAD_CONFIG)
		launch_check_key(&dialog->launch, why);
	answer_waiters(dialog, why);
	drop_queue(dialog, why);
	dialog->is_over = !dialog->is_open;
	if (dialog->is_over || same_rights(dialog->wanted, dialog->proven))
		return;
	dialog->wanted = dialog->proven;
	dialog_store_rights(dialog);
	announce_mode(dialog);
	announce_options(dialog);
}

static void start_child(struct dialog *dialog)
{
	AUTO_STRINGS struct strings flags = { 0 };
	struct error why;

	dialog->given = dialog->wanted;
	dialog->narrator.calls_await_approval = dialog->given.permission == PERMISSION_ASK;
	launch_flags(&dialog->launch, dialog->id, dialog->given, &flags);
	if (dialog->launch.settings.trace) {
		AUTO_FREE char *own =
			xasprintf("%s.%s", dialog->launch.settings.trace, random_id().text);

		flags_set(&flags, "trace", own);
	}
	if (agent_start(&dialog->agent, &flags, CHILD_INHERIT, &why) < 0)
		fail_start(dialog, &why);
}

void dialog_advance(struct dialog *dialog)
{
	if (dialog->running)
		return;
	if (!same_rights(dialog->wanted, dialog->given))
		stop_child(dialog);
	if (dialog->is_ready)
		answer_waiters(dialog, NULL);
	if (dialog->is_ready && dialog->queue)
		begin_turn(dialog);
	if (dialog->agent.child.process.pid == 0 && (dialog->waiters || dialog->queue))
		start_child(dialog);
}

void dialog_halt(struct dialog *dialog)
{
	stop_child(dialog);
	if (dialog->running)
		end_turn(dialog, &turn_cancelled);
	drop_queue(dialog, &turn_cancelled);
}

void dialog_close(struct dialog *dialog)
{
	dialog_halt(dialog);
	answer_waiters(dialog,
		       &(struct error){ FAULT_CANCELLED, .text = "the session was closed" });
	dialog->is_over = true;
}

void dialog_report_usage(struct dialog *dialog)
{
	const struct agent *agent = &dialog->agent;

	if (!agent->usage.known)
		return;
	cJSON *update = update_new("usage_update");

	json_add_integer(update, "used", agent->context_used);
	json_add_integer(update, "size", agent->context_window);
	if (agent->usage.cost_known) {
		cJSON *cost = json_add_object(update, "cost");

		json_add_double(cost, "amount", agent->usage.cost_usd);
		json_add_string(cost, "currency", "USD");
	}
	narrate_update(&dialog->narrator, update);
}

static void report_title(struct dialog *dialog)
{
	struct error ignored;
	AUTO_FREE char *path = store_path(dialog->id, &ignored);
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	AUTO_JSON cJSON *header = fd < 0 ? NULL : store_read_header(fd);
	AUTO_JSON cJSON *update = update_new("session_info_update");

	if (json_add_string(update, "title", json_get_string(header, "title")))
		narrate_update(&dialog->narrator, TAKE(update));
}

static void take_result(struct dialog *dialog, const cJSON *result)
{
	const cJSON *error = json_get(result, "error");
	struct error why;

	result_error(result, &why);
	if (!dialog->is_ready) {
		fail_start(dialog, &why);
		return;
	}
	if (dialog->running && !dialog->running->parts && !error)
		narrate_blocks(&dialog->narrator, "agent_message_chunk",
			       blocks_of_content(json_get(result, "output"), dialog->workspace));
	if (dialog->running)
		end_turn(dialog, error ? &why : NULL);
	/* After this one the child ends by itself, and the next turn must not go to it. */
	if (why.fault == FAULT_PROTECTED_FILE_CHANGED)
		stop_child(dialog);
}

static void take_event(struct dialog *dialog, const struct event *event)
{
	if (event_is(event, "permission_reply") || event_is(event, "answer"))
		inquiry_close(dialog);
	narrate(&dialog->narrator, event->json);
	if (event_is(event, "ready")) {
		dialog->is_ready = true;
		dialog->proven = dialog->given;
	} else if (event_is(event, "run_start") && !dialog->has_conversed) {
		dialog->has_conversed = true;
		dialog_store_rights(dialog);
		report_title(dialog);
	} else if (event_is(event, "usage") || event_is(event, "compaction")) {
		dialog_report_usage(dialog);
	} else if (event_is(event, "permission_request") || event_is(event, "question")) {
		inquiry_open(dialog, event->json);
	} else if (event_is(event, "result")) {
		take_result(dialog, event->json);
	}
}

void dialog_pump(struct dialog *dialog, const struct pollfd fds[EVENT_CHILD_FDS])
{
	struct error why;
	int got;

	event_child_pump(&dialog->agent.child, fds);
	while ((got = agent_next(&dialog->agent, &why)) > 0)
		take_event(dialog, &dialog->agent.child.output.current);
	if (got < 0 && dialog->running)
		end_turn(dialog, &why);
	else if (got < 0 && !dialog->is_ready)
		fail_start(dialog, &why);
	dialog->is_ready = dialog->is_ready && got == 0;
	dialog_advance(dialog);
}
