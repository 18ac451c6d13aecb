/* agent-session --record: takes a turn's snapshot, and outlives the run to record how it ended. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "event/event.h"
#include "event/result.h"
#include "session/coverage.h"
#include "session/report.h"
#include "session/siblings.h"

#define WATCH_MS 200
#define QUIET_MS 100
enum { QUIET_TRIES = 20 };

struct recorder {
	struct tree_store store;
	struct record record;
	struct sandbox sandbox;
	struct checkout checkout;
	struct scan scan;
	struct siblings siblings;
	struct event_writer output;
};

static void recorder_release(struct recorder *recorder)
{
	siblings_release(&recorder->siblings);
	buf_release(&recorder->output.queue);
	checkout_forget(&recorder->checkout);
	sandbox_release(&recorder->sandbox);
	record_release(&recorder->record);
	tree_store_close(&recorder->store);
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
		json_set(entry, "path", report_path(record, json_get_string(entry, "path")));
	json_add_integer(event, "files", scan->file_count);
	cJSON *gaps = json_add_array(event, "gaps");

	if (scan->has_links)
		json_add_string(gaps, NULL, "linked_objects");
	if (coverage_has_gap(record, settings))
		json_add_string(gaps, NULL, "outside_workspace");
	return TAKE(event);
}

static int scan_again(struct recorder *recorder, struct error *why)
{
	checkout_forget(&recorder->checkout);
	return record_scan_after(&recorder->record, &recorder->scan, why);
}

/* A tool that started just before the kill is not among the known siblings, so this also waits
 * until the files stay as they are. */
static int scan_after_kill(struct recorder *recorder, struct error *why)
{
	const struct record *record = &recorder->record;
	AUTO_FREE struct tree_node *earlier = xcalloc(record->root_count, sizeof *earlier);

	siblings_wait(&recorder->siblings);
	if (scan_again(recorder, why) < 0)
		return -1;
	for (int tries = 0; tries < QUIET_TRIES; tries++) {
		AUTO_TREE_CHANGES struct tree_changes changes = { 0 };

		for (size_t i = 0; i < record->root_count; i++)
			earlier[i] = record->roots[i].after;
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

/* Returns whether the run said that the turn has ended. If not, it was killed. */
static bool await_end(struct recorder *recorder)
{
	AUTO(event_reader_release) struct event_reader input = EVENT_READER(STDIN_FILENO, "stdin");

	do
		siblings_update(&recorder->siblings);
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, WATCH_MS) <= 0);
	return event_read(&input, &(struct error){ 0 }) > 0 &&
	       event_is(&input.current, "snapshot_end");
}

static int record_end(struct recorder *recorder, bool was_killed, struct error *why)
{
	struct tree_store *store = &recorder->store;
	AUTO_FREE char *running = record_running_lock(&recorder->record);
	AUTO_JSON cJSON *event = event_new("snapshot_end");

	tree_store_unlock(store, running);
	if (tree_store_lock(store, TREE_LOCK_PACKS, LOCK_READER, NEVER, why) < 0 ||
	    (was_killed ? scan_after_kill : scan_again)(recorder, why) < 0)
		return -1;
	recorder->record.ended_ms = clock_unix_ms();
	if (record_save(store, &recorder->record, why) < 0)
		return -1;
	tree_store_unlock(store, TREE_LOCK_PACKS);
	if (was_killed)
		return 0;
	if (report_turn(&recorder->checkout, json_add_object(event, "fields"), why) < 0)
		return -1;
	return event_write(&recorder->output, event, why);
}

static int record_turn(struct recorder *recorder, const struct session_settings *settings,
		       struct error *why)
{
	struct record *record = &recorder->record;

	siblings_update(&recorder->siblings);
	if (coverage_plan(record, &recorder->sandbox, settings, why) < 0 ||
	    tree_store_open(&recorder->store, coverage_choose_store(record, settings), why) < 0)
		return -1;
	AUTO_JSON cJSON *event = take_snapshot(recorder, settings, why);

	if (!event)
		return -1;
	/* A signal to every process of a job must not keep the end from being recorded. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	bool has_ended = event_write(&recorder->output, event, why) == 0 && await_end(recorder);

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
		.siblings.parent = getppid(),
	};

	if (record_turn(&recorder, settings, why) == 0)
		return EXIT_DONE;
	AUTO_JSON cJSON *result = result_new(why);

	event_write(&recorder.output, result, &(struct error){ 0 });
	return -1;
}
