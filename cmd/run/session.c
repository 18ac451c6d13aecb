#include "run/session.h"

#include <errno.h>
#include <stdlib.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "run/builtin_tools.h"
#include "run/calls.h"
#include "run/escalation.h"
#include "run/reads.h"
#include "run/snapshot.h"
#include "store/session_dir.h"

enum { TITLE_CHARACTERS = 80 };

/* Of what the prompt says, whenever and by whichever run it was written. */
static struct digest prompt_digest(const cJSON *prompt, const struct run_settings *settings)
{
	static const char *const fields[] = { "role",	"content", "name",  "arguments",
					      "schema", "model",   "effort" };
	AUTO_BUF struct buf text = { 0 };

	JSON_EACH(event, prompt) {
		if (json_member_is(event, "type", "run_start"))
			continue;
		for (size_t i = 0; i < COUNT_OF(fields); i++) {
			if (!json_get(event, fields[i]))
				continue;
			buf_puts(&text, fields[i]);
			json_write(&text, json_get(event, fields[i]));
		}
	}
	if (settings->system_prompt.text)
		buf_printf(&text, "system_prompt%s", settings->system_prompt.text);
	if (settings->appended_prompt.text)
		buf_printf(&text, "append_system_prompt%s", settings->appended_prompt.text);
	return digest_of(text.data, text.length);
}

static void add_title(cJSON *turn, const struct run *run)
{
	AUTO_BUF struct buf task = { 0 }, title = { 0 };
	size_t characters = 0;

	if (run->turn.is_compacting)
		buf_puts(&task, "(compaction)");
	else
		content_append_text(&task,
				    message_content(history_latest_task(&run->conversation)));
	for (const char *at = task.data; *at; at++) {
		bool is_space = strchr(" \t\r\n", *at);

		if (is_space && (title.length == 0 || strchr(" \t\r\n", at[1])))
			continue;
		if ((*at & 0xC0) != 0x80 && characters++ == TITLE_CHARACTERS)
			break;
		buf_putc(&title, is_space ? ' ' : *at);
	}
	json_add_buf(turn, "title", &title);
}

/* All but the session's id, which is not known yet. */
static cJSON *describe_turn(const struct run *run)
{
	cJSON *turn = event_new("turn");

	json_add_string(turn, "workspace", run->workspace);
	json_add_string(turn, "parent_session_id", run->settings->parent_session);
	add_title(turn, run);
	json_add_string(turn, "prompt_sha256", prompt_digest(run->turn.prompt, run->settings).text);
	json_add_integer(turn, "prompt_events", cJSON_GetArraySize(run->turn.prompt));
	return turn;
}

static int store_prompt(struct run *run, cJSON *turn, struct error *why)
{
	json_add_string(turn, "session_id", run->session.id);
	if (session_append(&run->session.file, turn, 0, why) < 0)
		return -1;
	JSON_EACH(event, run->turn.prompt) {
		int64_t seq = json_get_integer(event, "seq", 0);

		if (session_append(&run->session.file, event, MIN(seq, run->filter->output.seq),
				   why) < 0)
			return -1;
	}
	return 0;
}

/* The stored turn that this one takes up again: the last, if it has the same prompt and did not
 * succeed. Else NULL. */
static const cJSON *find_open_turn(const cJSON *stored, const cJSON *turn)
{
	const cJSON *open = NULL;

	JSON_EACH(event, stored) {
		if (json_member_is(event, "type", "turn"))
			open = event;
		if (json_member_is(event, "type", "result") && result_exit_code(event) == EXIT_DONE)
			open = NULL;
	}
	return json_member_is(open, "prompt_sha256", json_get_string(turn, "prompt_sha256")) ?
		       open :
		       NULL;
}

static int check_workspace(const struct run *run, const cJSON *stored, struct error *why)
{
	const char *workspace = json_get_string_or(json_first(stored), "workspace", run->workspace);

	if (text_equal(workspace, run->workspace))
		return 0;
	return error_set(why, FAULT_BAD_INVOCATION,
			 "%s belongs to the workspace %s; run it there, or start a new one",
			 run->session.file.path, workspace);
}

/* A protected file that was changed is still changed, and a resumed run would take that state as
 * the original. So such a turn is never resumed. */
static int check_may_resume(const struct run *run, const cJSON *open_turn, struct error *why)
{
	for (const cJSON *event = open_turn; event; event = event->next)
		if (json_member_is(json_get(event, "error"), "code",
				   fault_name(FAULT_PROTECTED_FILE_CHANGED)))
			return error_set(
				why, FAULT_PROTECTED_FILE_CHANGED,
				"not resuming, since %s; when you have seen to that, remove %s",
				result_message(event), run->session.file.path);
	return 0;
}

static int check_is_new(const struct run *run, struct error *why)
{
	JSON_EACH(event, run->turn.prompt)
		if (json_member_is(event, "session_id", run->session.id))
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"the input repeats turns that the session %s has; leave out --after",
				run->session.id);
	return 0;
}

/* Keeps what the open turn did, for the output: to its readers this is one run. */
static void keep_resumed_events(struct run *run, const cJSON *open_turn)
{
	int64_t prompt_left = json_get_integer(open_turn, "prompt_events", 0);

	run->turn.resumed_events = cJSON_CreateArray();
	for (const cJSON *event = open_turn->next; event; event = event->next) {
		JSON_EACH(name, json_get(event, "retired"))
			strings_add(&run->turn.retired_tools, json_string(name) ?: "");
		if (prompt_left-- <= 0 && !json_member_is(event, "type", "run_start") &&
		    !json_member_is(event, "type", "result") &&
		    !json_member_is(event, "type", "retry") &&
		    !json_member_is(event, "type", "usage") &&
		    !json_member_is(event, "type", "patch"))
			json_add_copy(run->turn.resumed_events, NULL, event);
	}
}

/* Empties the list. */
static int load_history(struct run *run, cJSON *events, struct error *why)
{
	while (events->child) {
		AUTO_JSON cJSON *event = cJSON_DetachItemFromArray(events, 0);

		if (json_member_is(event, "type", "usage"))
			usage_read(&run->session.earlier_usage, json_get(event, "session_usage"));
		if (history_add(&run->conversation, &event, why) < 0)
			return error_prefix(why, "%s", run->session.file.path);
	}
	return 0;
}

static int resume_session(struct run *run, cJSON *stored, cJSON *turn, struct error *why)
{
	/* A person who says the same thing again wants a new turn. */
	const cJSON *open_turn = run->settings->duplex ? NULL : find_open_turn(stored, turn);

	if (check_workspace(run, stored, why) < 0 || check_may_resume(run, open_turn, why) < 0 ||
	    (!open_turn && check_is_new(run, why) < 0))
		return -1;
	if (!run->session.id)
		run->session.id =
			xstrdup(json_get_string_or(stored->child, "session_id", random_id().text));
	run->turn.is_resumed = true;
	reads_recall(run, stored, open_turn);
	if (open_turn)
		keep_resumed_events(run, open_turn);
	conversation_release(&run->conversation);
	if (load_history(run, stored, why) < 0)
		return -1;
	if (run->turn.resumed_events)
		return 0;
	return store_prompt(run, turn, why) < 0 ? -1 : load_history(run, run->turn.prompt, why);
}

static int open_file(struct run *run, const char *path, cJSON *turn, struct error *why)
{
	for (;;) {
		if (session_open(&run->session.file, path, run->settings->if_running, why) < 0)
			return -1;
		AUTO_JSON cJSON *stored = session_load(&run->session.file, why);

		if (!stored)
			return -1;
		if (!stored->child)
			break;
		if (!run->settings->journal || find_open_turn(stored, turn))
			return resume_session(run, stored, turn, why);
		if (session_set_aside(&run->session.file, why) < 0)
			return -1;
	}
	session_remove_patch(path);
	if (!run->session.id)
		run->session.id = xstrdup(random_id().text);
	return store_prompt(run, turn, why);
}

int run_session_name(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;

	if (!run->session.id)
		run->session.id = settings->continues ?
					  store_latest(run->workspace, why) :
					  xstrdup(settings->session ?: random_id().text);
	return run->session.id ? 0 : -1;
}

static int open_stored(struct run *run, cJSON *turn, struct error *why)
{
	const struct run_settings *settings = run->settings;
	bool was_asked_for = settings->session || settings->continues;

	if (run_session_name(run, why) < 0)
		return -1;
	AUTO_FREE char *path = store_path(run->session.id, why);
	AUTO_FREE char *dir = path ? store_dir(why) : NULL;

	if (dir && file_make_dirs(dir, 0700, why) == 0 && open_file(run, path, turn, why) == 0)
		return 0;
	/* Containers often have no home to write to, and this run did not ask for a session. */
	if (was_asked_for || run->session.file.path ||
	    (dir && (errno == ENOSPC || errno == EDQUOT)))
		return -1;
	if (dir)
		log_warn("keeping no session: %s; pass --no-session, or set XDG_STATE_HOME",
			 why->text);
	run->session.has_no_store = true;
	return 0;
}

int run_session_open(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;

	if (!run->turn.prompt)
		return run_session_name(run, why);
	AUTO_JSON cJSON *turn = describe_turn(run);

	models_mask_json(&run->models, turn);
	models_mask_json(&run->models, run->turn.prompt);
	int status = settings->journal ? open_file(run, settings->journal, turn, why) :
					 open_stored(run, turn, why);

	json_release(&run->turn.prompt);
	return status;
}

/* Whether the same command would end in the same way, or the model would think that it had. */
static bool has_stopped(const struct message *last)
{
	for (size_t i = 0; i < last->call_count; i++)
		if (builtin_ends_run(last->calls[i].event))
			return true;
	return last->role == ROLE_ASSISTANT && last->call_count == 0 &&
	       text_is_blank(json_string(message_content(last)) ?: "");
}

int run_session_resume_turn(struct run *run, struct error *why)
{
	AUTO_JSON cJSON *events = TAKE(run->turn.resumed_events);

	if (!events)
		return 0;
	JSON_EACH(event, events) {
		if (event_write(&run->filter->output, event, why) < 0)
			return -1;
		snapshot_note_event(run, event);
		if (json_member_is(event, "type", "escalation") && run->settings->escalate_to)
			escalation_switch_model(run);
	}
	if (calls_close_interrupted(run, events, why) < 0 || snapshot_resume_turn(run, why) < 0)
		return -1;
	if (!has_stopped(conversation_last(&run->conversation)))
		return 0;
	return run_tell_model(run, "notice", why,
			      "The run stopped there, and was started again. Go on with the job.");
}
