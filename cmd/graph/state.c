#include "graph/state.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "workspace/record.h"

#define LOG_MAX (1024 * MIB)
#define HEADER_START "{\"type\":\"graph_state\""
enum { NAME_ID_BYTES = 40, NAME_DIGEST_DIGITS = 12 };

static const char *const status_names[] = { "pending", "started",  "interrupted", "queued",
					    "merging", "conflict", "done",	  "stuck",
					    "failed",  "broken" };

const char *milestone_status_name(enum milestone_status status)
{
	return status_names[status];
}

static enum milestone_status status_of(const cJSON *record)
{
	for (size_t i = 0; i < COUNT_OF(status_names); i++)
		if (json_member_is(record, "status", status_names[i]))
			return (enum milestone_status)i;
	return STATUS_PENDING;
}

bool progress_is_in_copy(const struct progress *progress)
{
	return json_get_bool(progress->start, "scratch");
}

bool progress_awaits_redo(const struct progress *progress)
{
	return progress->status == STATUS_CONFLICT || progress->status == STATUS_BROKEN;
}

bool progress_is_repair(const struct progress *progress)
{
	return status_of(progress->redo_for) == STATUS_BROKEN;
}

bool progress_failed_proof(const struct progress *progress)
{
	return progress_is_repair(progress) && json_get(progress->redo_for, "code");
}

bool progress_is_stuck_or_failed(const struct progress *progress)
{
	return progress->status == STATUS_STUCK || progress->status == STATUS_FAILED;
}

const struct milestone **state_find_blockers(const struct graph_state *state)
{
	const struct graph *graph = state->graph;
	const struct milestone **blockers = xcalloc(graph->count, sizeof(const struct milestone *));

	for (size_t i = 0; i < graph->count; i++) {
		const struct milestone *milestone = graph->order[i];
		const struct milestone *blocker =
			progress_is_stuck_or_failed(progress_of(state, milestone)) ?
				milestone :
				blockers[milestone->index];

		for (size_t j = 0; blocker && j < milestone->dependant_count; j++)
			if (progress_of(state, milestone->dependants[j])->status != STATUS_DONE)
				blockers[milestone->dependants[j]->index] = blocker;
	}
	return blockers;
}

char *milestone_file_name(const struct milestone *milestone)
{
	char *name = xasprintf("%.*s-%.*s", NAME_ID_BYTES, milestone->id, NAME_DIGEST_DIGITS,
			       milestone->definition.text);

	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && (*at != '-' || at == name))
			*at = '_';
	return name;
}

char *state_path(const struct graph_state *state, const struct milestone *milestone,
		 const char *suffix)
{
	AUTO_FREE char *name = milestone_file_name(milestone);

	return xasprintf("%s/%s%s", state->dir, name, suffix);
}

cJSON *state_new_record(const char *id, const char *definition, enum milestone_status status)
{
	cJSON *record = event_new("milestone");

	json_add_string(record, "id", id);
	json_add_string(record, "status", milestone_status_name(status));
	json_add_string(record, "definition", definition);
	return record;
}

/* From the log to the progress. */

static void advance(const struct graph_state *state, struct progress *progress, const cJSON *record)
{
	size_t now = state->record_count;

	progress->status = status_of(record);
	progress->latest = record;
	if (progress->status == STATUS_STARTED) {
		progress->start = record;
		if (!json_get_bool(record, "resumed")) {
			progress->started_at = now;
			progress->snapshot = state->snapshot;
		}
		if (!json_get_bool(record, "redo")) {
			progress->redo_for = NULL;
			progress->redo_since = 0;
		}
	}
	if (progress_awaits_redo(progress)) {
		progress->redo_for = record;
		progress->redo_since =
			progress_is_repair(progress) ? progress->done_at : progress->started_at;
	}
	if (progress->status == STATUS_DONE && !progress_is_repair(progress))
		progress->done_at = now;
}

/* A turn that was undone in part, or is being redone, counts as undone. */
static bool is_undone(const char *snapshot)
{
	AUTO_TREE_STORE struct tree_store store = { 0 };
	AUTO_RECORD struct record turn = { 0 };
	struct error ignored;

	return record_open(&store, snapshot, &turn, &ignored) == 0 && turn.state != RECORD_DONE;
}

static void take_turn(struct graph_state *state, const cJSON *record)
{
	state->session_id = json_get_string(record, "session_id");
	state->snapshot = json_get_string(record, "snapshot_id");
	state->is_turn_undone = state->snapshot && is_undone(state->snapshot);
	if (!state->baseline && !state->is_turn_undone)
		state->baseline = state->snapshot;
}

/* Takes the record over. Returns the milestone whose status it has set, if any. */
static const struct milestone *take_record(struct graph_state *state, cJSON *record)
{
	const char *id = json_get_string_or(record, "id", "");
	const struct milestone *milestone = table_get(&state->graph->by_id, id);

	json_add(state->records, NULL, record);
	state->record_count++;
	if (json_member_is(record, "type", "graph_turn"))
		take_turn(state, record);
	if (state->is_turn_undone)
		return NULL;
	if (json_member_is(record, "type", "graph_succeeded"))
		state->baseline = NULL;
	if (status_of(record) == STATUS_MERGING)
		state->open_merge = record;
	else if (text_equal(id, json_get_string(state->open_merge, "id")))
		state->open_merge = NULL;
	if (!milestone)
		return NULL;
	if (!json_member_is(record, "definition", milestone->definition.text)) {
		*progress_of(state, milestone) =
			(struct progress){ .is_outdated = true,
					   .unmet = progress_of(state, milestone)->unmet };
		return NULL;
	}
	advance(state, progress_of(state, milestone), record);
	return milestone;
}

/* A milestone's work counts only if it began after the latest completion of each of its needs. */
static void discard_outdated(struct graph_state *state)
{
	for (size_t i = 0; i < state->graph->count; i++) {
		const struct milestone *milestone = state->graph->order[i];
		struct progress *progress = progress_of(state, milestone);
		size_t unmet = 0, latest_need = 0;
		bool lacks_need = false;

		for (size_t j = 0; j < milestone->need_count; j++) {
			const struct progress *need = progress_of(state, milestone->needs[j]);

			unmet += need->status != STATUS_DONE;
			lacks_need |= need->status != STATUS_DONE && !progress_is_repair(need);
			latest_need = MAX(latest_need, need->done_at);
		}
		if (progress->latest && (lacks_need || latest_need >= progress->started_at))
			*progress = (struct progress){ .is_outdated = true };
		progress->unmet = unmet;
		state->done_count += progress->status == STATUS_DONE;
	}
}

static int read_record(struct graph_state *state, const char *line, size_t length,
		       struct error *why)
{
	AUTO_JSON cJSON *record = json_parse(line, length, JSON_ENVELOPE, why);
	const char *type = json_get_string(record, "type");

	if (!record)
		return -1;
	if (json_get_integer(record, "v", 0) > EVENT_VERSION)
		return error_set(why, FAULT_BAD_INPUT,
				 "it is newer than this program; upgrade agentpipe");
	bool is_known = status_of(record) != STATUS_PENDING || text_equal(type, "graph_turn") ||
			text_equal(type, "graph_succeeded");

	if (state->record_count == 0 ? !text_equal(type, "graph_state") : !is_known)
		return error_set(why, FAULT_BAD_INPUT, "this is no record of agent-graph's");
	event_writer_follow(&state->text, &(struct event){ .json = record });
	take_record(state, TAKE(record));
	return 0;
}

/* A complete record counts even without a final newline. A last line with a CR is checked too: we
 * write no CR, so that line is not one of ours that a crash cut short. */
static void end_last_line(struct buf *text)
{
	const char *stop = memrchr(buf_text(text), '\n', text->length);
	const char *line = stop ? stop + 1 : buf_text(text);
	struct error ignored;
	AUTO_JSON cJSON *record = json_parse(line, strlen(line), JSON_ENVELOPE, &ignored);

	if (record || strchr(line, '\r'))
		buf_putc(text, '\n');
}

/* Leaves out a last line that a kill or a power cut has left half written. */
static int read_log(struct graph_state *state, int fd, const char *path, struct error *why)
{
	struct buf *text = &state->text.queue;
	size_t number = 1;

	if (io_read_all(fd, text, LOG_MAX, why) < 0)
		return error_prefix(why, "%s", path);
	state->size_as_read = text->length;
	end_last_line(text);
	const char *line = text_after(buf_text(text), UTF8_BOM) ?: buf_text(text);
	const char *end = buf_text(text) + text->length;

	for (const char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); number++) {
		if (line + strspn(line, " \t\r") < stop &&
		    read_record(state, line, (size_t)(stop - line), why) < 0)
			return error_prefix(why, "%s:%zu", path, number);
		line = stop + 1;
	}
	if (state->record_count == 0 &&
	    strncmp(line, HEADER_START, MIN(strlen(line), strlen(HEADER_START))) != 0)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s is not a graph's log, and stays as it is", path);
	buf_truncate(text, (size_t)(line - buf_text(text)));
	return 0;
}

/* The directory. */

static char *default_dir(const char *graph)
{
	const char *name = strrchr(graph, '/') ? strrchr(graph, '/') + 1 : graph;

	return xasprintf("%.*s.%s.state", (int)(name - graph), graph, name);
}

static char *begin(struct graph_state *state, const struct graph *graph,
		   const struct graph_invocation *args)
{
	state->graph = graph;
	state->progress = xcalloc(graph->count, sizeof *state->progress);
	state->records = cJSON_CreateArray();
	state->text.corked = true;
	return args->state ? xstrdup(args->state) : default_dir(args->path);
}

int state_read(struct graph_state *state, const struct graph *graph,
	       const struct graph_invocation *args, struct error *why)
{
	AUTO_FREE char *dir = begin(state, graph, args);
	AUTO_FREE char *path = path_join(dir, "log");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0 && errno != ENOENT)
		return error_sys(why, FAULT_BAD_INPUT, "%s", path);
	if (fd >= 0 && read_log(state, fd, path, why) < 0)
		return -1;
	state->owner = fd < 0 ? 0 : session_owner(fd);
	discard_outdated(state);
	return 0;
}

/* A checkout can contain a state directory, and agent-graph is not sandboxed. A link there could
 * make it write to any file of the user's. */
static int refuse_link(const char *path, struct error *why)
{
	struct stat file;

	if (lstat(path, &file) < 0 || !S_ISLNK(file.st_mode))
		return 0;
	return error_set(why, FAULT_BAD_INPUT,
			 "%s is a link; remove it, or name the state's directory with --state",
			 path);
}

static int make_dir(struct graph_state *state, const char *dir, struct error *why)
{
	if (file_make_dirs(dir, 0777, why) < 0)
		return error_prefix(why, "the graph's state (see --state)");
	if (!(state->dir = realpath(dir, NULL)))
		return error_sys(why, FAULT_WRITE_FAILED, "%s", dir);
	return 0;
}

/* With this file, git add passes over the state, and git clean and git stash leave it. */
static int hide_from_git(const struct graph_state *state, struct error *why)
{
	AUTO_FREE char *path = path_join(state->dir, ".gitignore");
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return errno == EEXIST ? 0 : error_sys(why, FAULT_WRITE_FAILED, "%s", path);
	return io_write(fd, "*\n", 2, why) < 0 ? error_prefix(why, "%s", path) : 0;
}

/* The workspace's path. It is relative if the state is inside, so that both can move together. */
static cJSON *name_workspace(const struct graph_state *state, const char *workspace)
{
	AUTO_BUF struct buf name = { 0 };

	if (!path_is_within(state->dir, workspace))
		return json_from_bytes(workspace, strlen(workspace));
	for (const char *at = state->dir + strlen(workspace); *at; at++)
		if (*at == '/')
			buf_puts(&name, name.length ? "/.." : "..");
	return json_from_bytes(buf_text(&name), name.length);
}

/* Writes our copy of the log to the file, which already has its first `kept` bytes. */
static int write_log(struct graph_state *state, size_t kept, struct error *why)
{
	const struct buf *text = &state->text.queue;
	int fd = state->log.writer.fd;

	if (ftruncate(fd, (off_t)kept) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", state->log.path);
	if (io_write(fd, buf_text(text) + kept, text->length - kept, why) < 0)
		return error_prefix(why, "cannot write %s", state->log.path);
	if (fdatasync(fd) < 0 || fstat(fd, &state->as_written) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", state->log.path);
	return 0;
}

static int append(struct graph_state *state, const cJSON *record, struct error *why)
{
	size_t kept = state->text.queue.length;
	struct error ignored;

	if (event_write(&state->text, record, why) == 0 && write_log(state, kept, why) == 0)
		return 0;
	buf_truncate(&state->text.queue, kept);
	write_log(state, kept, &ignored);
	return -1;
}

static int claim_workspace(struct graph_state *state, const char *workspace, struct error *why)
{
	AUTO_JSON cJSON *header = event_new("graph_state");
	const char *ours =
		json_string(json_add(header, "workspace", name_workspace(state, workspace)));
	const char *theirs = json_get_string_or(json_first(state->records), "workspace", "");

	if (state->record_count == 0 && strcmp(state->dir, workspace) == 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--state is the workspace itself; name a directory of its own");
	if (state->record_count == 0) {
		if (hide_from_git(state, why) < 0 || append(state, header, why) < 0)
			return -1;
		take_record(state, TAKE(header));
		return 0;
	}
	if (text_equal(ours, theirs))
		return write_log(state, MIN(state->size_as_read, state->text.queue.length), why);
	AUTO_FREE char *joined = path_join(state->dir, theirs);
	AUTO_FREE char *resolved = *theirs == '/' ? NULL : realpath(joined, NULL);

	return error_set(why, FAULT_BAD_INVOCATION,
			 "%s belongs to the workspace %s; run it there, or pass another --state",
			 state->dir, resolved ?: theirs);
}

int state_open(struct graph_state *state, const struct graph *graph,
	       const struct graph_invocation *args, struct error *why)
{
	AUTO_FREE char *dir = begin(state, graph, args);

	if ((!args->state && refuse_link(dir, why) < 0) || make_dir(state, dir, why) < 0)
		return -1;
	AUTO_FREE char *path = path_join(state->dir, "log");

	if (refuse_link(path, why) < 0 ||
	    session_open(&state->log, path, args->run.if_running, why) < 0 ||
	    read_log(state, state->log.writer.fd, path, why) < 0 ||
	    claim_workspace(state, args->workspace, why) < 0)
		return -1;
	discard_outdated(state);
	return 0;
}

static bool log_has_our_text(const struct graph_state *state)
{
	const struct buf *text = &state->text.queue;
	AUTO_FREE char *now = xmalloc(text->length + 1);

	return pread(state->log.writer.fd, now, text->length + 1, 0) == (ssize_t)text->length &&
	       memcmp(now, text->data, text->length) == 0;
}

int state_guard(struct graph_state *state, struct error *why)
{
	const struct stat *then = &state->as_written;
	AUTO_FREE char *path = xstrdup(state->log.path);
	AUTO_FREE char *dir = realpath(state->dir, NULL);
	struct stat now;
	bool is_ours = lstat(path, &now) == 0 && now.st_ino == then->st_ino;

	if (!text_equal(dir, state->dir))
		return error_set(
			why, FAULT_PROTECTED_FILE_CHANGED,
			"%s was removed during the run; keep the state elsewhere with --state",
			state->dir);
	if (is_ours && ((now.st_size == then->st_size &&
			 memcmp(&now.st_ctim, &then->st_ctim, sizeof now.st_ctim) == 0) ||
			log_has_our_text(state)))
		return 0;
	if (!is_ours) {
		struct session anew;

		unlink(path);
		if (session_open(&anew, path, IF_RUNNING_FAIL, why) < 0)
			return -1;
		session_close(&state->log);
		state->log = anew;
	}
	if (write_log(state, 0, why) < 0)
		return -1;
	return error_set(why, FAULT_PROTECTED_FILE_CHANGED,
			 "%s was changed during the run, and has been put back", path);
}

int state_record(struct graph_state *state, const cJSON *record, struct error *why)
{
	if (state_guard(state, why) < 0 || append(state, record, why) < 0)
		return -1;
	const struct milestone *milestone = take_record(state, cJSON_Duplicate(record, true));
	int gained = (status_of(record) == STATUS_DONE) - (status_of(record) == STATUS_BROKEN);

	if (!milestone || gained == 0)
		return 0;
	state->done_count += (size_t)gained;
	for (size_t i = 0; i < milestone->dependant_count; i++)
		progress_of(state, milestone->dependants[i])->unmet -= (size_t)gained;
	return 0;
}

void state_release(struct graph_state *state)
{
	session_close(&state->log);
	buf_release(&state->text.queue);
	json_release(&state->records);
	free(state->progress);
	free(state->dir);
}
