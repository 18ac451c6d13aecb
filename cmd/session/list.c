/* The commands that look at every session. A summary reads only the start and end of its file. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/text.h"
#include "sandbox/saved.h"
#include "session/commands.h"
#include "store/session.h"
#include "store/session_dir.h"
#include "workspace/record.h"

#define FIRST_TAIL (4 * KIB)

/* The end of a file, read further back only as far as it is looked at. */
struct tail {
	int fd;
	size_t file_size;
	struct buf bytes;
	size_t seen; /* how much of the end has been returned as lines */
};

static void tail_release(struct tail *tail)
{
	buf_release(&tail->bytes);
}

static bool read_further_back(struct tail *tail)
{
	size_t length = MIN(MAX(tail->bytes.length * 4, FIRST_TAIL), tail->file_size);

	if (length <= tail->bytes.length)
		return false;
	buf_truncate(&tail->bytes, 0);
	if (pread(tail->fd, buf_reserve(&tail->bytes, length), length,
		  (off_t)(tail->file_size - length)) != (ssize_t)length) {
		tail->seen = tail->file_size = 0;
		return false;
	}
	buf_advance(&tail->bytes, length);
	return true;
}

/* The line before those seen, if it is not blank. The first line is never returned. */
static bool previous_line(struct tail *tail, struct line *line)
{
	for (;;) {
		size_t end = tail->bytes.length - tail->seen;
		char *newline = end > 0 ? memrchr(tail->bytes.data, '\n', end) : NULL;

		if (!newline && !read_further_back(tail))
			return false;
		if (!newline)
			continue;
		line->text = newline + 1;
		line->length = end - (size_t)(line->text - tail->bytes.data);
		tail->seen += line->length + 1;
		if (strspn(line->text, " \t\r") < line->length)
			return true;
	}
}

/* Most lines can be passed over without parsing. */
static cJSON *parse_if(const struct line *line, const char *type)
{
	AUTO_FREE char *quoted = xasprintf("\"%s\"", type);
	AUTO_JSON cJSON *event = NULL;
	struct error ignored;

	if (memmem(line->text, line->length, quoted, strlen(quoted)))
		event = json_parse(line->text, line->length, JSON_ENVELOPE, &ignored);
	return json_member_is(event, "type", type) ? TAKE(event) : NULL;
}

static cJSON *last_result(struct tail *tail)
{
	struct line line;

	return previous_line(tail, &line) ? parse_if(&line, "result") : NULL;
}

cJSON *session_last_result(int fd)
{
	AUTO(tail_release) struct tail tail = { fd, (size_t)MAX(0, lseek(fd, 0, SEEK_END)) };

	return last_result(&tail);
}

static void describe_end(cJSON *summary, struct tail *tail)
{
	bool is_running = session_owner(tail->fd) != 0;
	AUTO_JSON cJSON *result = NULL, *usage = NULL;
	struct line line;

	tail->file_size = (size_t)MAX(0, lseek(tail->fd, 0, SEEK_END));
	result = last_result(tail);
	json_add_string(summary, "state",
			is_running ? "running" :
				     json_get_string_or(result, "status", "interrupted"));
	tail->seen = 0;
	while (!usage && previous_line(tail, &line))
		usage = parse_if(&line, "usage");
	json_add(summary, "usage", json_take(usage, "session_usage"));
}

/* An object as in schemas/session-summary.json; NULL if the file is gone. */
static cJSON *session_summarise(const struct store_entry *entry)
{
	AUTO_CLOSE int fd = open(entry->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	AUTO(tail_release) struct tail tail = { .fd = fd };
	AUTO_JSON cJSON *header = store_read_header(fd);
	cJSON *summary = cJSON_CreateObject();
	int64_t changed = entry->changed.tv_sec * SECOND_MS + entry->changed.tv_nsec / 1000000;

	json_add_string(summary, "id", entry->id);
	json_add_string(summary, "title", json_get_string_or(header, "title", ""));
	json_add_string(summary, "workspace", json_get_string_or(header, "workspace", ""));
	json_add_integer(summary, "started", json_get_integer(header, "ts", changed));
	json_add_integer(summary, "changed", changed);
	describe_end(summary, &tail);
	json_add_string(summary, "path", entry->path);
	json_add_integer(summary, "bytes", entry->size);
	return summary;
}

#define DEFAULT_AGE_MS (30 * DAY_MS)

int session_chosen_workspace(const struct session_settings *settings, char **workspace,
			     struct error *why)
{
	*workspace = settings->cwd ? realpath(settings->cwd, NULL) : NULL;
	if (settings->cwd && !*workspace)
		return error_sys(why, FAULT_BAD_INVOCATION, "--cwd %s", settings->cwd);
	return 0;
}

static cJSON *summary_within(const struct store_entry *entry, const char *workspace)
{
	AUTO_JSON cJSON *summary = session_summarise(entry);

	return !workspace || json_member_is(summary, "workspace", workspace) ? TAKE(summary) : NULL;
}

static void append_row(struct buf *out, const cJSON *summary, int id_width)
{
	const cJSON *usage = json_get(summary, "usage");
	const char *title = json_get_string(summary, "title");
	time_t changed = json_get_integer(summary, "changed", 0) / SECOND_MS;
	double cost = json_double(json_get(usage, "cost_usd"), -1);
	AUTO_FREE char *money = cost < 0 ? xstrdup("-") : xasprintf("$%.4f", cost);
	char when[32] = "";
	struct tm local;

	if (localtime_r(&changed, &local))
		strftime(when, sizeof when, "%F %R", &local);
	AUTO_FREE char *row =
		xasprintf("%-*s  %-14s  %-16s  %9s  %s", id_width, json_get_string(summary, "id"),
			  json_get_string(summary, "state"), when, money, title);

	text_append_visible(out, row, strlen(row), TEXT_ONE_LINE);
	buf_putc(out, '\n');
}

struct summaries {
	cJSON **items;
	size_t count;
};

static void summaries_release(struct summaries *all)
{
	for (size_t i = 0; i < all->count; i++)
		cJSON_Delete(all->items[i]);
	free(all->items);
}

/* agent-graph and agent-bridge store no session, but their snapshots can be undone as one. */
static bool stores_no_session(const struct record *record)
{
	return record->is_taken && (text_equal(record->program, "agent-graph") ||
				    text_equal(record->program, "agent-bridge"));
}

/* Adds a summary for each such run, from its latest record. */
static void summarise_snapshots(enum tree_store_place place, const char *workspace,
				struct summaries *all)
{
	AUTO_TREE_STORE struct tree_store store = { 0 };
	AUTO_RECORD_LIST struct record_list list = { 0 };
	AUTO(table_release) struct table seen = { 0 };

	if (tree_store_open(&store, place, &(struct error){ 0 }) == 0)
		record_list_read(&store, &list);
	for (size_t i = 0; i < list.count; i++) {
		const struct record *record = &list.items[i];
		const char *id = record_name(record);

		if (!stores_no_session(record) || table_get(&seen, id) ||
		    (workspace && !text_equal(record->workspace, workspace)))
			continue;
		table_put(&seen, id, record);
		AUTO_FREE char *title = xasprintf("%s in %s (for diff and undo)", record->program,
						  record->workspace);
		cJSON *summary = *PUSH(all->items, all->count) = cJSON_CreateObject();

		json_add_string(summary, "id", id);
		json_add(summary, "title", json_from_bytes(title, strlen(title)));
		json_add_integer(summary, "changed", record->ended_ms ?: record->started_ms);
		json_add_string(summary, "state",
				record->state == RECORD_UNDONE		    ? "undone" :
				record->ended_ms			    ? "ended" :
				tree_store_is_locked(&store, record->id, 0) ? "running" :
									      "interrupted");
	}
}

static int latest_first(const void *a, const void *b)
{
	int64_t one = json_get_integer(*(cJSON *const *)a, "changed", 0);
	int64_t other = json_get_integer(*(cJSON *const *)b, "changed", 0);

	return (one < other) - (one > other);
}

static void append_table(struct buf *out, struct summaries *all)
{
	int id_width = 2;

	if (all->count == 0)
		return;
	qsort(all->items, all->count, sizeof(cJSON *), latest_first);
	for (size_t i = 0; i < all->count; i++)
		id_width = MAX(id_width, (int)strlen(json_get_string(all->items[i], "id")));
	buf_printf(out, "%-*s  %-14s  %-16s  %9s  TITLE\n", id_width, "ID", "STATE", "CHANGED",
		   "COST");
	for (size_t i = 0; i < all->count; i++)
		append_row(out, all->items[i], id_width);
}

int session_list(const struct session_settings *settings, struct error *why)
{
	AUTO(store_listing_release) struct store_listing listing = { 0 };
	AUTO(summaries_release) struct summaries all = { 0 };
	AUTO_FREE char *workspace = NULL;
	AUTO_BUF struct buf out = { 0 };

	if (session_chosen_workspace(settings, &workspace, why) < 0 ||
	    store_list(&listing, why) < 0)
		return -1;
	for (size_t i = 0; i < listing.count; i++) {
		AUTO_JSON cJSON *summary = summary_within(&listing.entries[i], workspace);

		if (summary && settings->json) {
			json_write(&out, summary);
			buf_putc(&out, '\n');
		} else if (summary) {
			*PUSH(all.items, all.count) = TAKE(summary);
		}
	}
	/* Programs that read the JSON rely on each session's file. */
	if (!settings->json) {
		summarise_snapshots(STORE_IN_STATE_IF_PRESENT, workspace, &all);
		summarise_snapshots(STORE_APART_IF_PRESENT, workspace, &all);
		append_table(&out, &all);
	}
	return io_print(&out, why);
}

/* Takes the session's lock first, so that no run is using it. Returns whether it was removed. */
static int remove_if_idle(const struct store_entry *entry, bool dry_run, struct error *why)
{
	AUTO_CLOSE int fd = open(entry->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || lock_take(fd, entry->path, (struct lock){ LOCK_READER }, why) <= 0 ||
	    lseek(fd, 0, SEEK_END) != entry->size)
		return 0;
	return !dry_run && session_remove(entry->path, why) < 0 ? -1 : 1;
}

static void prune_snapshots(enum tree_store_place place, int64_t age_ms)
{
	AUTO_TREE_STORE struct tree_store store = { 0 };

	if (tree_store_open(&store, place, &(struct error){ 0 }) == 0)
		record_prune(&store, age_ms);
}

int session_prune(const struct session_settings *settings, struct error *why)
{
	AUTO(store_listing_release) struct store_listing listing = { 0 };
	AUTO_FREE char *workspace = NULL;
	AUTO_BUF struct buf out = { 0 };
	int64_t age = settings->older_than_ms ?: settings->keep < 0 ? DEFAULT_AGE_MS : 0;
	int64_t now = clock_unix_ms(), seen = 0;

	if (session_chosen_workspace(settings, &workspace, why) < 0 ||
	    store_list(&listing, why) < 0)
		return -1;
	for (size_t i = 0; i < listing.count; i++) {
		AUTO_JSON cJSON *summary = summary_within(&listing.entries[i], workspace);

		if (!summary || seen++ < settings->keep ||
		    (age > 0 && now - json_get_integer(summary, "changed", now) < age))
			continue;
		int removed = remove_if_idle(&listing.entries[i], settings->dry_run, why);

		if (removed < 0)
			return -1;
		if (removed)
			buf_printf(&out, "%s\n", listing.entries[i].id);
	}
	if (age > 0 && !workspace && settings->keep < 0 && !settings->dry_run) {
		prune_snapshots(STORE_IN_STATE_IF_PRESENT, age);
		prune_snapshots(STORE_APART_IF_PRESENT, age);
		saved_prune_rejected(age);
	}
	return io_print(&out, why);
}
