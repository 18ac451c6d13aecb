#include "client/undo.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "proc/capture.h"
#include "store/session.h"
#include "store/session_dir.h"
#include "workspace/record.h"

#define DIFF_MAX (256 * KIB)
#define REPORT_MAX (2 * KIB)
#define NOTE_MAX MIB

void undo_release(struct undo *undo)
{
	strings_release(&undo->snapshots);
	buf_release(&undo->note);
}

static void forget_if_unchanged(struct strings *ids, const cJSON *result)
{
	if (ids->count == 0 || !json_member_is(result, "snapshot_id", ids->items[ids->count - 1]) ||
	    json_first(json_get(result, "changes")) || json_get(result, "left_out_changed") ||
	    json_get_bool(result, "repository_changed"))
		return;
	ids->count--;
	free(TAKE(ids->items[ids->count]));
}

/* NULL unless the session is stored. The caller frees it. */
static char *note_path(const cJSON *ready)
{
	struct error ignored;
	AUTO_FREE char *session = store_path(json_get_string_or(ready, "session_id", ""), &ignored);

	return session && access(session, F_OK) == 0 ? session_undo_note_path(session) : NULL;
}

static void load_note(struct undo *undo, const char *path)
{
	struct error ignored;

	if (path && undo->note.length == 0 && file_read(path, &undo->note, NOTE_MAX, &ignored) < 0)
		buf_release(&undo->note);
}

void undo_note_event(struct undo *undo, const cJSON *ready, const cJSON *event)
{
	const char *type = json_get_string(event, "type");

	if (text_equal(type, "snapshot") && json_get_string(event, "id"))
		strings_add(&undo->snapshots, json_get_string(event, "id"));
	/* A turn that is refused before its run_start leaves nothing in the conversation. */
	if (text_equal(type, "run_start") && undo->note_is_sent) {
		AUTO_FREE char *path = note_path(ready);

		if (path)
			unlink(path);
		buf_release(&undo->note);
		undo->note_is_sent = false;
	}
	if (!text_equal(type, "result"))
		return;
	undo->note_is_sent = false;
	forget_if_unchanged(&undo->snapshots, event);
}

cJSON *undo_add_note(struct undo *undo, const cJSON *ready, cJSON *content)
{
	AUTO_FREE char *path = note_path(ready);

	load_note(undo, path);
	if (undo->note.length == 0)
		return content;
	cJSON *parts = cJSON_IsArray(content) ? content : cJSON_CreateArray();

	if (parts != content) {
		cJSON *text = json_add_object(parts, NULL);

		json_add_string(text, "type", "text");
		json_add(text, "text", content);
	}
	cJSON *note = json_add_object(parts, NULL);

	json_add_string(note, "type", "file");
	json_add_string(note, "name", UNDO_NOTE_NAME);
	json_add(note, "text", json_from_bytes(undo->note.data, undo->note.length));
	undo->note_is_sent = true;
	return parts;
}

/* What agent-session is to work on: the session if it is stored. Otherwise the latest snapshot that
 * is not undone, or for a redo the earliest that is; NULL if there is none. */
static const char *choose_target(const struct undo *undo, const cJSON *ready, bool is_redo)
{
	const struct strings *ids = &undo->snapshots;
	AUTO_FREE char *path = note_path(ready);
	struct error ignored;

	if (path)
		return json_get_string(ready, "session_id");
	for (size_t i = 0; i < ids->count; i++) {
		const char *id = ids->items[is_redo ? i : ids->count - 1 - i];
		AUTO_TREE_STORE struct tree_store store = { 0 };
		AUTO_RECORD struct record record = { 0 };

		/* If the record cannot be read, agent-session says why. */
		if (record_open(&store, id, &record, &ignored) < 0 ||
		    record.state != (is_redo ? RECORD_DONE : RECORD_UNDONE))
			return id;
	}
	return NULL;
}

/* Returns agent-session's exit code, or -1. Its messages are in capture->err either way. */
static int run_command(const cJSON *ready, const char *command, const char *flag,
		       const char *target, struct capture *capture)
{
	struct error why;
	AUTO_FREE char *program = path_installed("bin/agent-session", &why);
	AUTO_STRINGS struct strings argv = { 0 };

	strings_add(&argv, program ?: "");
	strings_add(&argv, command);
	strings_add(&argv, "--turn");
	strings_addf(&argv, "--cwd=%s", json_get_string_or(ready, "workspace", "."));
	if (flag)
		strings_add(&argv, flag);
	strings_add(&argv, "--");
	strings_add(&argv, target);
	struct child child = {
		.argv = argv.items, .environment = environ, .out = CHILD_PIPE, .err = CHILD_PIPE
	};

	if (!program || child_run(&child, capture, &why) < 0)
		buf_printf(&capture->err, "%s\n", why.text);
	else if (WIFEXITED(capture->status))
		return WEXITSTATUS(capture->status);
	else
		buf_printf(&capture->err, "agent-session %s\n", child_ending(capture->status).text);
	return -1;
}

static void append_all(struct buf *to, const struct buf *text)
{
	text_append_visible(to, buf_text(text), text->length, TEXT_LINES);
}

/* Thousands of files would fill the screen, or the model's context. Totals come last. */
static void append_short(struct buf *to, const struct buf *text)
{
	const char *start = buf_text(text), *tail = text_last_lines(start, REPORT_MAX);

	if (tail > start)
		buf_puts(to, "...\n");
	text_append_visible(to, tail, strlen(tail), TEXT_LINES);
}

bool undo_show_diff(struct undo *undo, const cJSON *ready, bool is_stat, struct buf *reply)
{
	const char *target = choose_target(undo, ready, false);
	AUTO_CAPTURE struct capture diff = { .max = is_stat ? 0 : DIFF_MAX };
	int status = target ? run_command(ready, "diff", is_stat ? "--stat" : NULL, target, &diff) :
			      EXIT_DONE;

	if (diff.ending == CAPTURE_TOO_LONG) {
		bool is_shown = undo_show_diff(undo, ready, true, reply);

		buf_printf(reply, "The patch is long; to see it: agent-session diff --turn %s\n",
			   target);
		return is_shown;
	}
	(is_stat ? append_short : append_all)(reply, &diff.out);
	append_short(reply, &diff.err);
	if (diff.out.length + diff.err.length == 0)
		buf_puts(reply, "There are no changes to show.\n");
	return status == EXIT_DONE;
}

/* The note is also saved, since the conversation may go on only in another process. */
static void tell_model(struct undo *undo, const cJSON *ready, const char *news,
		       const struct buf *report, struct buf *reply)
{
	AUTO_FREE char *path = note_path(ready);
	struct error why;

	load_note(undo, path);
	buf_printf(&undo->note, "Before this message, the user %s\n%s", news, buf_text(report));
	buf_puts(&undo->note, "Read a file again before you rely on it.\n");
	if (path && file_replace_private(path, undo->note.data, undo->note.length, &why) < 0)
		buf_printf(reply, "The model learns of this only if you go on now: %s\n", why.text);
}

bool undo_revert(struct undo *undo, const cJSON *ready, bool is_forced, struct buf *reply)
{
	const char *target = choose_target(undo, ready, false);
	AUTO_CAPTURE struct capture stat = { 0 }, outcome = { 0 };
	AUTO_BUF struct buf report = { 0 };

	if (!target) {
		buf_puts(reply, "There is nothing to undo.\n");
		return false;
	}
	run_command(ready, "diff", "--stat", target, &stat);
	bool is_whole = run_command(ready, "undo", is_forced ? "--force" : NULL, target,
				    &outcome) == EXIT_DONE;

	append_short(&report, &stat.out);
	append_short(&report, &outcome.err);
	buf_puts(reply, buf_text(&report));
	if (is_whole) {
		tell_model(undo, ready, "reverted these changes of yours:", &report, reply);
		buf_puts(reply, "The turn is undone; /redo brings its changes back.\n");
	} else if (stat.out.length > 0) {
		tell_model(undo, ready,
			   "tried to revert these changes of yours, with this outcome:", &report,
			   reply);
	}
	return is_whole;
}

bool undo_redo(struct undo *undo, const cJSON *ready, bool is_forced, struct buf *reply)
{
	const char *target = choose_target(undo, ready, true);
	AUTO_CAPTURE struct capture before = { 0 }, outcome = { 0 }, after = { 0 };
	AUTO_BUF struct buf report = { 0 };

	if (!target) {
		buf_puts(reply, "There is nothing to redo.\n");
		return false;
	}
	run_command(ready, "diff", "--stat", target, &before);
	bool is_whole = run_command(ready, "redo", is_forced ? "--force" : NULL, target,
				    &outcome) == EXIT_DONE;

	run_command(ready, "diff", "--stat", target, &after);
	/* Even a redo that leaves some files makes its turn the latest again. */
	bool has_effect = is_whole || !text_equal(buf_text(&before.out), buf_text(&after.out));

	if (has_effect)
		append_short(&report, &after.out);
	append_short(&report, &outcome.err);
	buf_puts(reply, buf_text(&report));
	if (is_whole) {
		tell_model(undo, ready, "brought back these changes of yours:", &report, reply);
		buf_puts(reply, "The turn's changes are back.\n");
	} else if (has_effect) {
		tell_model(undo, ready,
			   "tried to bring these changes back, with this outcome:", &report, reply);
	}
	return is_whole;
}
