/* agent-session --record: takes a turn's snapshot, and outlives the run to record how it ended. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "event/event.h"
#include "event/result.h"
#include "session/checkout.h"
#include "session/commands.h"
#include "session/patch.h"

#define WATCH_MS 200
#define TOOLS_END_MS (30 * SECOND_MS)
#define QUIET_MS 100
enum { QUIET_TRIES = 20 };

struct watched {
	pid_t pid;
	int pidfd;
};

struct recorder {
	struct tree_store store;
	struct record record;
	struct record_list earlier; /* the attempts that this turn resumes, the latest first */
	struct sandbox sandbox;
	struct checkout checkout;
	struct scan scan;
	struct event_writer output;
	pid_t parent;
	struct watched *watched; /* the parent's other children */
	size_t watched_count;
};

static void recorder_release(struct recorder *recorder)
{
	for (size_t i = 0; i < recorder->watched_count; i++)
		close_fd(&recorder->watched[i].pidfd);
	free(recorder->watched);
	buf_release(&recorder->output.queue);
	checkout_forget(&recorder->checkout);
	sandbox_release(&recorder->sandbox);
	record_list_release(&recorder->earlier);
	record_release(&recorder->record);
	tree_store_close(&recorder->store);
}

/* The snapshot. */

static char *copy_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static void exclude(struct record *record, const char *path)
{
	AUTO_FREE char *real = path ? path_destination(path) : NULL;

	for (size_t i = 0; real && i < record->root_count; i++)
		if (path_is_within(real, record->roots[i].path) &&
		    !path_is_within(record->workspace, real))
			strings_add(&record->excluded, real);
}

static int plan_record(struct recorder *recorder, const struct session_settings *settings,
		       struct error *why)
{
	static const struct strings none;
	const struct sandbox_request request = {
		.cwd = settings->cwd,
		.mode = settings->unconfined ? SANDBOX_NONE : SANDBOX_READONLY,
		.writable = &none,
		.readable = &none,
		.hide = &settings->hide,
		.run_files = &none,
		.env = &none,
	};
	struct sandbox *sandbox = &recorder->sandbox;
	struct record *record = &recorder->record;

	if (sandbox_plan(sandbox, &request, why) < 0)
		return -1;
	const char *top = settings->unconfined ? sandbox->repository : sandbox->workspace;

	if (text_equal(top, "/"))
		return error_set(why, FAULT_BAD_INVOCATION, "the workspace is the root directory");
	*record = (struct record){ .id = xstrdup(random_id().text),
				   .workspace = xstrdup(sandbox->workspace),
				   .session_id = copy_or_null(settings->session_id),
				   .run_id = copy_or_null(settings->run_id),
				   .journal = copy_or_null(settings->journal),
				   .started_ms = clock_unix_ms() };
	record->turn_id = xstrdup(settings->resumes ?: record->id);
	record->roots[record->root_count++].path = xstrdup(top);
	if (sandbox->git_common && !path_is_within(sandbox->git_common, top))
		record->roots[record->root_count++] =
			(struct record_root){ xstrdup(sandbox->git_common), true };
	AUTO_FREE char *state = path_user_dir(USER_STATE), *cache = path_user_dir(USER_CACHE);

	/* A directory that cannot be made is reported when the store is opened. */
	file_make_dirs(state ?: "", 0700, &(struct error){ 0 });
	exclude(record, state);
	exclude(record, cache);
	exclude(record, settings->journal);
	for (size_t i = 0; i < settings->own_files.count; i++)
		exclude(record, settings->own_files.items[i]);
	for (size_t i = 0; i < sandbox->rule_count; i++)
		if (sandbox->rules[i].kind == PATH_RULE_HIDDEN)
			exclude(record, sandbox->rules[i].path);
	return 0;
}

static void list_writable(const struct record *record, const struct session_settings *settings,
			  struct strings *dirs)
{
	for (size_t i = 0; i < settings->writable.count; i++) {
		AUTO_FREE char *given = path_with_home(settings->writable.items[i]);
		AUTO_FREE char *path = path_join(record->workspace, given);
		AUTO_FREE char *real = realpath(path, NULL);

		if (real)
			strings_add(dirs, real);
	}
}

static bool writes_elsewhere(const struct record *record, const struct session_settings *settings)
{
	AUTO_STRINGS struct strings dirs = { 0 };

	list_writable(record, settings, &dirs);
	for (size_t i = 0; i < dirs.count; i++)
		if (!path_is_within(dirs.items[i], record->workspace))
			return true;
	return settings->unconfined;
}

static enum tree_store_place choose_place(const struct record *record,
					  const struct session_settings *settings)
{
	AUTO_FREE char *state = path_user_dir(USER_STATE), *real = realpath(state ?: "", NULL);
	AUTO_STRINGS struct strings dirs = { 0 };

	list_writable(record, settings, &dirs);
	for (size_t i = 0; i < record->root_count; i++)
		strings_add(&dirs, record->roots[i].path);
	return real && (path_is_within_any(real, &dirs) || path_is_within_any(state, &dirs)) ?
		       STORE_APART :
		       STORE_IN_STATE;
}

static cJSON *json_path(const struct record *record, const char *path)
{
	const char *shown = record_show_path(record, path);

	return json_from_bytes(shown, strlen(shown));
}

static cJSON *take_snapshot(struct recorder *recorder, const struct session_settings *settings,
			    struct error *why)
{
	struct record *record = &recorder->record;
	struct tree_store *store = &recorder->store;
	struct scan *scan = &recorder->scan;
	AUTO_JSON cJSON *event = event_new("snapshot");
	AUTO_FREE char *running = record_running_lock(record);

	json_add_string(event, "id", record->id);
	scan->left_out = json_add_array(event, "left_out");
	/* The first save lets an undo that comes now find the record, and wait for it. */
	if (tree_store_lock(store, record->id, LOCK_WRITER, NEVER, why) < 0 ||
	    tree_store_lock(store, running, LOCK_WRITER, NEVER, why) < 0 ||
	    tree_store_lock(store, TREE_LOCK_PACKS, LOCK_READER, NEVER, why) < 0 ||
	    record_save(store, record, why) < 0 || record_take(record, scan, why) < 0 ||
	    record_save(store, record, why) < 0) {
		record_remove(store, record->id);
		return NULL;
	}
	tree_store_unlock(store, TREE_LOCK_PACKS);
	for (cJSON *entry = TAKE(scan->left_out)->child; entry; entry = entry->next)
		json_set(entry, "path", json_path(record, json_get_string(entry, "path")));
	json_add_integer(event, "files", scan->file_count);
	cJSON *gaps = json_add_array(event, "gaps");

	if (scan->has_links)
		json_add_string(gaps, NULL, "linked_objects");
	if (writes_elsewhere(record, settings))
		json_add_string(gaps, NULL, "outside_workspace");
	return TAKE(event);
}

/* The changes. */

/* Sets `after` in each root. */
static int scan_again(struct recorder *recorder, struct error *why)
{
	struct record *record = &recorder->record;

	checkout_forget(&recorder->checkout);
	if (tree_store_lock(&recorder->store, TREE_LOCK_PACKS, LOCK_READER, NEVER, why) < 0)
		return -1;
	for (size_t i = 0; i < record->root_count; i++) {
		struct record_root *root = &record->roots[i];

		if (record_scan(record, root, &recorder->scan, &root->after, why) < 0)
			return -1;
	}
	return 0;
}

/* An attempt that was undone has left no changes. One whose end is not known ends where the next
 * begins. */
static void find_earlier_attempts(struct recorder *recorder)
{
	AUTO_RECORD_LIST struct record_list all = { 0 };
	struct record_list *earlier = &recorder->earlier;
	const struct record *next = &recorder->record;

	record_list_release(earlier);
	record_list_read(&recorder->store, &all);
	for (size_t i = 0; i < all.count; i++) {
		struct record *record = &all.items[i];

		if (!text_equal(record->turn_id, next->turn_id) ||
		    text_equal(record->id, recorder->record.id) || !record->is_taken ||
		    record->state == RECORD_UNDONE ||
		    !text_equal(record->workspace, next->workspace))
			continue;
		for (size_t k = 0; !record->ended_ms && k < record->root_count; k++)
			record->roots[k].after = next->roots[k].before;
		*PUSH(earlier->items, earlier->count) = *record;
		*record = (struct record){ 0 };
		next = &earlier->items[earlier->count - 1];
	}
}

static int compare_roots(struct tree_store *store, const struct record *record,
			 struct tree_changes *changes, struct error *why)
{
	for (size_t i = 0; i < record->root_count; i++) {
		const struct record_root *root = &record->roots[i];

		if (tree_compare(store, root->path, &root->before, &root->after, changes, why) < 0)
			return -1;
	}
	return 0;
}

/* Those of the whole turn. What the user did between two attempts is not among them. */
static int list_changes(struct recorder *recorder, struct tree_changes *changes, struct error *why)
{
	if (compare_roots(&recorder->store, &recorder->record, changes, why) < 0)
		return -1;
	if (!text_equal(recorder->record.turn_id, recorder->record.id))
		find_earlier_attempts(recorder);
	for (size_t i = 0; i < recorder->earlier.count; i++) {
		AUTO_TREE_CHANGES struct tree_changes earlier = { 0 };

		if (compare_roots(&recorder->store, &recorder->earlier.items[i], &earlier, why) < 0)
			return -1;
		tree_changes_merge(&recorder->store, changes, &earlier);
	}
	return 0;
}

/* The outermost dependency or build directory at or above a change. The caller frees it. */
static char *find_generated_dir(struct recorder *recorder, const char *path)
{
	const struct record_root *root = &recorder->record.roots[0];

	for (const char *end = path + strlen(root->path); *end;) {
		end = strchrnul(end + 1, '/');
		AUTO_FREE char *dir = xstrndup(path, (size_t)(end - path));
		const char *inner = dir + strlen(root->path);
		struct tree_node old = { 0 }, new = { 0 };

		tree_find(&recorder->store, &root->before, inner, &old, &(struct error){ 0 });
		tree_find(&recorder->store, &root->after, inner, &new, &(struct error){ 0 });
		if ((old.flags | new.flags) & NODE_GENERATED)
			return TAKE(dir);
	}
	return xstrdup(path);
}

/* Changes come in order, so a path that is repeated is the last one. */
static void add_once(const struct record *record, cJSON *fields, const char *key, const char *path)
{
	cJSON *list = (cJSON *)json_get(fields, key) ?: json_add_array(fields, key);
	AUTO_JSON cJSON *value = json_path(record, path);

	if (!list->child || !text_equal(json_string(list->child->prev), json_string(value)))
		json_add(list, NULL, TAKE(value));
}

static void describe_file(struct recorder *recorder, const struct tree_change *change, cJSON *list)
{
	cJSON *entry = json_add_object(list, NULL);
	struct line_counts lines;

	patch_append(&recorder->store, change, change->path, NULL, &lines, &(struct error){ 0 });
	json_add(entry, "path", json_path(&recorder->record, change->path));
	json_add_string(entry, "change", patch_kind(change));
	json_add_integer(entry, "added", (int64_t)lines.added);
	json_add_integer(entry, "removed", (int64_t)lines.removed);
}

static void describe_changes(struct recorder *recorder, const struct tree_changes *changes,
			     cJSON *fields)
{
	const struct record *record = &recorder->record;
	cJSON *list = json_add_array(fields, "changes");
	AUTO_FREE char *generated = NULL;

	for (size_t i = 0; i < changes->count; i++) {
		const struct tree_change *change = &changes->items[i];
		bool is_generated = (change->old.flags | change->new.flags) & NODE_GENERATED;
		bool was_left_out = change->old.flags & NODE_LEFT_OUT;

		if (is_generated && !(generated && path_is_within(change->path, generated))) {
			free(generated);
			generated = find_generated_dir(recorder, change->path);
		}
		const char *named = is_generated ? generated : change->path;

		if (is_generated || was_left_out)
			add_once(record, fields, "left_out_changed", named);
		if (was_left_out && !change->new.mode)
			add_once(record, fields, "left_out_deleted", named);
		if (is_generated)
			continue;
		if (record_repository_length(record, change->path) > 0)
			json_set(fields, "repository_changed", cJSON_CreateTrue());
		else if (patch_kind(change))
			describe_file(recorder, change, list);
	}
}

static void describe_losses(struct recorder *recorder, const struct tree_changes *changes,
			    cJSON *fields)
{
	AUTO_STRINGS struct strings paths = { 0 };

	if (recorder->earlier.count > 0)
		recorder->checkout.record = &recorder->earlier.items[recorder->earlier.count - 1];
	bool lost_history = checkout_lost_history(&recorder->checkout, changes);

	checkout_list_discarded(&recorder->checkout, changes, &paths);
	if (!lost_history && paths.count == 0)
		return;
	cJSON *discarded = json_add_object(fields, "discarded");
	cJSON *files = json_add_array(discarded, "files");

	for (size_t i = 0; i < paths.count; i++)
		json_add(files, NULL, json_path(&recorder->record, paths.items[i]));
	json_add_bool(discarded, "history", lost_history);
}

/* A run that was killed. */

static void watch_children_of(struct recorder *recorder, pid_t parent)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/children", parent, parent);
	AUTO_BUF struct buf list = { 0 };

	if (file_read(path, &list, MIB, &(struct error){ 0 }) < 0)
		return;
	char *rest = list.data;

	for (pid_t pid; rest && (pid = (pid_t)strtol(rest, &rest, 10)) > 0;) {
		bool is_known = pid == getpid();

		for (size_t i = 0; i < recorder->watched_count; i++)
			is_known |= recorder->watched[i].pid == pid;
		int pidfd = is_known ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);

		if (pidfd >= 0)
			*PUSH(recorder->watched, recorder->watched_count) =
				(struct watched){ pid, pidfd };
	}
}

static bool ends_by(const struct watched *process, int64_t deadline)
{
	return poll(&(struct pollfd){ process->pidfd, POLLIN }, 1,
		    (int)MAX(deadline - clock_ms(), 0)) > 0;
}

/* Once the parent is dead, nothing says which processes were its children. */
static void watch_siblings(struct recorder *recorder)
{
	for (size_t i = recorder->watched_count; i-- > 0;)
		if (ends_by(&recorder->watched[i], 0)) {
			close(recorder->watched[i].pidfd);
			recorder->watched[i] = recorder->watched[--recorder->watched_count];
		}
	if (getppid() == recorder->parent)
		watch_children_of(recorder, recorder->parent);
}

static void wait_for_tools(struct recorder *recorder)
{
	int64_t deadline = clock_ms() + TOOLS_END_MS;

	/* A parent that still lives has given up on the snapshot, and may need its tools. */
	for (int64_t until = clock_ms() + QUIET_MS; getppid() == recorder->parent; poll(NULL, 0, 1))
		if (clock_ms() > until)
			return;
	for (size_t i = 0; i < recorder->watched_count; i++)
		if (!ends_by(&recorder->watched[i], 0))
			watch_children_of(recorder, recorder->watched[i].pid);
	for (size_t i = 0; i < recorder->watched_count; i++)
		ends_by(&recorder->watched[i], deadline);
}

/* A tool that started just before the kill is not watched, so this also waits until the files stay
 * as they are. */
static int scan_after_kill(struct recorder *recorder, struct error *why)
{
	struct record *record = &recorder->record;

	wait_for_tools(recorder);
	if (scan_again(recorder, why) < 0)
		return -1;
	for (int tries = 0; tries < QUIET_TRIES; tries++) {
		AUTO_TREE_CHANGES struct tree_changes changes = { 0 };
		const struct tree_node earlier[] = { record->roots[0].after,
						     record->roots[1].after };

		poll(NULL, 0, QUIET_MS);
		if (scan_again(recorder, why) < 0)
			return -1;
		for (size_t i = 0; i < record->root_count; i++)
			if (tree_compare(&recorder->store, record->roots[i].path, &earlier[i],
					 &record->roots[i].after, &changes, why) < 0)
				return -1;
		if (changes.count == 0)
			break;
	}
	return 0;
}

/* The conversation with the run. */

static void answer_changes(struct recorder *recorder)
{
	AUTO_TREE_CHANGES struct tree_changes changes = { 0 };
	AUTO_JSON cJSON *answer = NULL;
	struct error why;

	if (scan_again(recorder, &why) < 0 || list_changes(recorder, &changes, &why) < 0)
		answer = result_new(&why);
	else
		describe_changes(recorder, &changes, answer = event_new("changes"));
	tree_store_unlock(&recorder->store, TREE_LOCK_PACKS);
	event_write(&recorder->output, answer, &why);
}

/* Returns whether the run said that the turn has ended. If not, it was killed. */
static bool serve(struct recorder *recorder)
{
	AUTO(event_reader_release) struct event_reader input = EVENT_READER(STDIN_FILENO, "stdin");
	struct error why;

	for (;;) {
		watch_siblings(recorder);
		if (!event_ready(&input) &&
		    poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, WATCH_MS) <= 0)
			continue;
		if (event_read(&input, &why) <= 0)
			return false;
		if (event_is(&input.current, "snapshot_end"))
			return true;
		answer_changes(recorder);
	}
}

static int record_end(struct recorder *recorder, bool was_killed, struct error *why)
{
	AUTO_TREE_CHANGES struct tree_changes changes = { 0 };
	AUTO_FREE char *running = record_running_lock(&recorder->record);
	AUTO_JSON cJSON *event = event_new("snapshot_end");
	cJSON *fields = json_add_object(event, "fields");

	tree_store_unlock(&recorder->store, running);
	if ((was_killed ? scan_after_kill : scan_again)(recorder, why) < 0)
		return -1;
	recorder->record.ended_ms = clock_unix_ms();
	if (record_save(&recorder->store, &recorder->record, why) < 0)
		return -1;
	tree_store_unlock(&recorder->store, TREE_LOCK_PACKS);
	if (was_killed)
		return 0;
	if (list_changes(recorder, &changes, why) < 0)
		return -1;
	describe_changes(recorder, &changes, fields);
	describe_losses(recorder, &changes, fields);
	json_add_string(fields, "snapshot_id", recorder->record.id);
	return event_write(&recorder->output, event, why);
}

static int record_turn(struct recorder *recorder, const struct session_settings *settings,
		       struct error *why)
{
	watch_siblings(recorder);
	if (plan_record(recorder, settings, why) < 0 ||
	    tree_store_open_in(&recorder->store, choose_place(&recorder->record, settings), why) <
		    0)
		return -1;
	AUTO_JSON cJSON *event = take_snapshot(recorder, settings, why);

	if (!event)
		return -1;
	/* A signal to every process of a job must not keep the end from being recorded. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	bool has_ended = event_write(&recorder->output, event, why) == 0 && serve(recorder);

	if (record_end(recorder, !has_ended, why) < 0)
		return -1;
	record_prune_if_due(&recorder->store, recorder->scan.bytes_stored);
	return 0;
}

int session_record(const struct session_settings *settings, struct error *why)
{
	AUTO(recorder_release)
	struct recorder recorder = {
		.checkout = { &recorder.store, &recorder.record, &recorder.sandbox },
		.scan = { .store = &recorder.store,
			  .is_ignored = checkout_ignores,
			  .context = &recorder.checkout },
		.output.fd = STDOUT_FILENO,
		.parent = getppid(),
	};

	if (record_turn(&recorder, settings, why) == 0)
		return EXIT_DONE;
	AUTO_JSON cJSON *result = result_new(why);

	event_write(&recorder.output, result, &(struct error){ 0 });
	return -1;
}
