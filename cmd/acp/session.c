#include "acp/session.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>

#include "acp/blocks.h"
#include "acp/choices.h"
#include "acp/saved_permissions.h"
#include "acp/turns.h"
#include "base/text.h"
#include "event/result.h"
#include "proc/sweep.h"
#include "store/session_dir.h"

struct acp_session *acp_session_new(struct acp_editor *editor, const char *id,
				    const char *workspace, const struct strings *flags,
				    const cJSON *servers, struct error *why)
{
	struct acp_session *session = xmalloc(sizeof *session);

	*session = (struct acp_session){ .editor = editor,
					 .id = xstrdup(id),
					 .workspace = xstrdup(workspace) };
	session->updates = (struct updates){ editor, session->id, session->workspace };
	session->permission_request =
		(struct permission_request){ &session->agent, &session->updates,
					     &session->settings.run };
	if (acp_settings_resolve(&session->settings, flags, workspace, servers, why) < 0) {
		acp_session_free(session);
		return NULL;
	}
	session->wanted.permission = session->settings.run.policy.mode;
	return session;
}

void acp_session_free(struct acp_session *session)
{
	agent_release(&session->agent);
	acp_settings_release(&session->settings);
	updates_release(&session->updates);
	json_release(&session->history);
	free(session->id);
	free(session->workspace);
	free(session);
}

static void answer_waiting(struct acp_session *session, const struct error *failure)
{
	for (size_t i = 0; i < session->waiting_count; i++) {
		AUTO_JSON cJSON *request = session->waiting[i].request;

		if (failure)
			editor_fail(session->editor, request, failure);
		else
			session->waiting[i].answer(session, request);
	}
	free(TAKE(session->waiting));
	session->waiting_count = 0;
}

void acp_session_answer_when_ready(struct acp_session *session, const cJSON *request,
				   session_handler *answer)
{
	*PUSH(session->waiting, session->waiting_count) =
		(struct waiting_request){ cJSON_Duplicate(request, true), answer };
	acp_session_advance(session);
}

static void stop_child(struct acp_session *session)
{
	const struct child *child = &session->agent.child.process;

	/* The child gets a moment to write its result. If we closed its stdout first, it would
	 * store the turn as failed, not as cancelled. This wait must not give way to our own
	 * signals. */
	if (session->running && child->pid > 0 && kill(child->pid, SIGTERM) == 0)
		poll(&(struct pollfd){ .fd = child->out_fd }, 1, SWEEP_STOP_MS);
	agent_stop(&session->agent);
	session->is_ready = false;
}

void acp_session_save_rights(struct acp_session *session)
{
	struct error why;

	if (saved_permissions_write(session->id, session->wanted, session->settings.run.policy.mode,
				    &why) == 0)
		return;
	error_prefix(&why, "This mode will not outlast the editor");
	updates_send_notice(&session->updates, why.text);
}

/* If the child could not start with newly chosen rights, the session goes back to the last rights
 * that worked, and the editor is told so. */
static void fail_start(struct acp_session *session, struct error *why)
{
	stop_child(session);
	if (why->fault == FAULT_BAD_CONFIG)
		acp_settings_check_key(&session->settings, why);
	answer_waiting(session, why);
	turns_drop_queue(session, why);
	session->is_closed = !session->is_open;
	if (session->is_closed || session_rights_equal(session->wanted, session->last_working))
		return;
	session->wanted = session->last_working;
	acp_session_save_rights(session);
	choices_send_mode(session);
	choices_send_options(session);
}

static void start_child(struct acp_session *session)
{
	AUTO_STRINGS struct strings flags = { 0 };
	struct error why;

	session->given = session->wanted;
	session->updates.calls_await_approval = session->given.permission == PERMISSION_ASK;
	acp_settings_to_flags(&session->settings, session->id, session->given, &flags);
	if (agent_start(&session->agent, &flags, CHILD_INHERIT, &why) < 0)
		fail_start(session, &why);
}

void acp_session_advance(struct acp_session *session)
{
	if (session->running)
		return;
	if (!session_rights_equal(session->wanted, session->given))
		stop_child(session);
	if (session->is_ready)
		answer_waiting(session, NULL);
	if (session->is_ready && session->queue)
		turns_start_next(session);
	if (session->agent.child.process.pid == 0 && (session->waiting || session->queue))
		start_child(session);
}

void acp_session_stop(struct acp_session *session)
{
	stop_child(session);
	if (session->running)
		turns_finish_running(session, &turns_cancelled_error);
	turns_drop_queue(session, &turns_cancelled_error);
}

void acp_session_close(struct acp_session *session)
{
	acp_session_stop(session);
	answer_waiting(session,
		       &(struct error){ FAULT_CANCELLED, .text = "the session was closed" });
	session->is_closed = true;
}

void acp_session_send_usage(struct acp_session *session)
{
	const struct agent *agent = &session->agent;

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
	updates_send(&session->updates, update);
}

static void send_title(struct acp_session *session)
{
	struct error ignored;
	AUTO_FREE char *path = store_path(session->id, &ignored);
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	AUTO_JSON cJSON *header = fd < 0 ? NULL : store_read_header(fd);
	AUTO_JSON cJSON *update = update_new("session_info_update");

	if (json_add_string(update, "title", json_get_string(header, "title")))
		updates_send(&session->updates, TAKE(update));
}

static void on_result(struct acp_session *session, const cJSON *result)
{
	const cJSON *error = json_get(result, "error");
	struct error why;

	result_error(result, &why);
	if (!session->is_ready) {
		fail_start(session, &why);
		return;
	}
	if (session->running && !session->running->parts && !error)
		updates_send_message(
			&session->updates, "agent_message_chunk",
			blocks_from_content(json_get(result, "output"), session->workspace));
	if (session->running)
		turns_finish_running(session, error ? &why : NULL);
	/* The child exits after this fault, so the next turn needs a new one. */
	if (why.fault == FAULT_PROTECTED_FILE_CHANGED)
		stop_child(session);
}

static void on_event(struct acp_session *session, const struct event *event)
{
	if (event_is(event, "permission_reply") || event_is(event, "answer"))
		permission_request_close(&session->permission_request);
	updates_send_event(&session->updates, event->json);
	if (event_is(event, "ready")) {
		session->is_ready = true;
		session->last_working = session->given;
	} else if (event_is(event, "run_start") && !session->has_started_turn) {
		session->has_started_turn = true;
		acp_session_save_rights(session);
		send_title(session);
	} else if (event_is(event, "usage") || event_is(event, "compaction")) {
		acp_session_send_usage(session);
	} else if (event_is(event, "permission_request") || event_is(event, "question")) {
		permission_request_close(&session->permission_request);
		if (session->running && !session->running->is_cancelled)
			permission_request_open(&session->permission_request, event->json);
	} else if (event_is(event, "result")) {
		on_result(session, event->json);
	}
}

void acp_session_pump(struct acp_session *session, const struct pollfd fds[EVENT_CHILD_FDS])
{
	struct error why;
	int got;

	event_child_pump(&session->agent.child, fds);
	while ((got = agent_next(&session->agent, &why)) > 0)
		on_event(session, &session->agent.child.output.current);
	if (got < 0 && session->running)
		turns_finish_running(session, &why);
	else if (got < 0 && !session->is_ready)
		fail_start(session, &why);
	session->is_ready = session->is_ready && got == 0;
	acp_session_advance(session);
}
