#include "session/turns.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "store/session.h"
#include "store/session_dir.h"

/* A recorder needs a moment to notice that its run was killed. */
#define NOTICE_MS SECOND_MS

void turns_release(struct turns *turns)
{
	free(turns->chosen);
	record_list_release(&turns->all);
	tree_store_close(&turns->store);
}

/* The stored session or journal of that name, open for reading; or -1. */
static int open_session(const char *name)
{
	AUTO_FREE char *stored = store_path(name, &(struct error){ 0 });

	return open(stored && access(stored, F_OK) == 0 ? stored : name,
		    O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static void choose_named(struct turns *turns, const char *name)
{
	AUTO_FREE char *journal = path_destination(name);
	AUTO_CLOSE int fd = open_session(name);
	AUTO_JSON cJSON *header = fd < 0 ? NULL : store_read_header(fd);
	/* An earlier session may have had the same name. */
	int64_t since = json_get_integer(header, "ts", 0);
	const char *turn = name;

	for (size_t i = 0; i < turns->all.count; i++)
		if (text_equal(turns->all.items[i].id, name) ||
		    text_equal(turns->all.items[i].run_id, name))
			turn = turns->all.items[i].turn_id;
	for (size_t i = 0; i < turns->all.count; i++) {
		struct record *record = &turns->all.items[i];

		if (text_equal(record->turn_id, turn) || text_equal(record->run_id, name) ||
		    (record->started_ms >= since && (text_equal(record->session_id, name) ||
						     text_equal(record->journal, journal))))
			*PUSH(turns->chosen, turns->count) = record;
	}
}

static int64_t changed_ms(const char *session)
{
	AUTO_CLOSE int fd = open_session(session);
	struct stat status;

	if (fstat(fd, &status) < 0)
		return 0;
	return status.st_mtim.tv_sec * SECOND_MS + status.st_mtim.tv_nsec / 1000000;
}

/* The name of the latest session or run in exactly this directory; or NULL. */
static char *find_latest_in(const struct turns *turns, const char *dir)
{
	AUTO_FREE char *session = store_latest(dir, &(struct error){ 0 });

	for (size_t i = 0; i < turns->all.count; i++) {
		const struct record *record = &turns->all.items[i];

		if (!text_equal(record->workspace, dir))
			continue;
		bool is_superseded = session && record->ended_ms &&
				     changed_ms(session) > record->ended_ms &&
				     !text_equal(session, record->session_id);

		return is_superseded ? TAKE(session) : xstrdup(record_name(record));
	}
	return TAKE(session);
}

/* Also looks in the directories above, up to the top of the checkout. The caller frees the name. */
static char *find_latest(const struct turns *turns, const struct session_settings *settings,
			 struct error *why)
{
	AUTO_FREE char *start = path_destination(settings->cwd ?: ".");
	AUTO_FREE char *dir = realpath(start ?: "", NULL) ?: xstrdup(start ?: "");

	for (; *dir == '/'; *strrchr(dir, '/') = '\0') {
		char *name = find_latest_in(turns, dir);

		if (name)
			return name;
		AUTO_FREE char *git = path_join(dir, ".git");

		if (access(git, F_OK) == 0)
			break;
	}
	error_set(why, FAULT_BAD_INPUT, "no run in %s has a snapshot",
		  start			?:
			  settings->cwd ?:
					  ".");
	return NULL;
}

/* For a session without a snapshot. */
static int check_unchanged(const char *name, struct error *why)
{
	AUTO_CLOSE int fd = open_session(name);
	off_t whole_size;

	if (fd < 0)
		return error_set(
			why, FAULT_BAD_INPUT,
			"there is no session, journal or snapshot %s; see agent-session list",
			name);
	AUTO_JSON cJSON *events = session_read(fd, name, &whole_size, why);

	JSON_EACH(event, events)
		if (json_member_is(event, "type", "tool_call"))
			return error_set(why, FAULT_BAD_INPUT,
					 "%s has no snapshot: it called no tool that can write, "
					 "worked on a copy, ran without a snapshot, or is too old",
					 name);
	return events ? 0 : -1;
}

/* Takes the record's lock, and reads the record again. */
static int claim(struct turns *turns, struct record *record, bool allows_running, struct error *why)
{
	AUTO_FREE char *running = record_running_lock(record);
	AUTO_RECORD struct record fresh = { 0 };

	if (tree_store_is_locked(&turns->store, running, clock_ms() + NOTICE_MS))
		return allows_running ? 0 :
					error_set(why, FAULT_SESSION_BUSY,
						  "%s still runs; wait for it, or cancel it",
						  record_name(record));
	if (tree_store_lock(&turns->store, record->id, LOCK_WRITER, NEVER, why) < 0 ||
	    record_load(&turns->store, record->id, &fresh, why) < 0)
		return -1;
	struct record stale = *record;

	*record = fresh;
	fresh = stale;
	return 0;
}

/* Returns the session's name, for the caller to free; or NULL. */
static char *choose_in(struct turns *turns, enum tree_store_place place,
		       const struct session_settings *settings, struct error *why)
{
	const char *given = settings->operands.items[1];

	if (tree_store_open(&turns->store, place, why) < 0 ||
	    tree_store_lock(&turns->store, TREE_LOCK_PACKS, LOCK_READER, NEVER, why) < 0)
		return NULL;
	record_list_read(&turns->store, &turns->all);
	char *name = given ? xstrdup(given) : find_latest(turns, settings, why);

	if (name)
		choose_named(turns, name);
	return name;
}

int turns_open(struct turns *turns, const struct session_settings *settings, bool allows_running,
	       struct error *why)
{
	AUTO_TURNS struct turns apart = { 0 };
	size_t taken = 0;

	free(choose_in(&apart, STORE_APART_IF_PRESENT, settings, &(struct error){ 0 }));
	/* Tools could write the state directory of that run, so nothing there is to be trusted. */
	AUTO_FREE char *name =
		apart.count > 0 ? NULL : choose_in(turns, STORE_IN_STATE, settings, why);

	if (apart.count > 0) {
		*turns = apart;
		apart = (struct turns){ 0 };
	} else if (turns->count == 0) {
		return name ? check_unchanged(name, why) : -1;
	}
	for (size_t i = 0; i < turns->count; i++) {
		if (claim(turns, turns->chosen[i], allows_running, why) < 0)
			return -1;
		/* A run that was killed before it had its snapshot has written nothing. */
		if (turns->chosen[i]->is_taken)
			turns->chosen[taken++] = turns->chosen[i];
	}
	turns->count = taken;
	return 0;
}

int turns_list_changes(struct turns *turns, struct record *record, struct tree_changes *changes,
		       struct error *why)
{
	struct scan scan = { .store = &turns->store, .is_durable = true };
	bool is_end_known = record->ended_ms || record->state != RECORD_DONE;

	if (!is_end_known && record_scan_after(record, &scan, why) < 0)
		return -1;
	return record_compare(&turns->store, record, changes, why);
}

static bool touches(const struct record *other, const struct tree_changes *changes)
{
	for (size_t i = 0; i < other->root_count; i++)
		for (size_t k = 0; k < changes->count; k++)
			if (path_is_within(changes->items[k].path, other->roots[i].path))
				return true;
	return false;
}

const struct record *turns_find_overlap(struct turns *turns, const struct record *record,
					const struct tree_changes *changes)
{
	for (size_t i = 0; i < turns->all.count; i++) {
		const struct record *other = &turns->all.items[i];
		bool is_ours = false;

		for (size_t k = 0; k < turns->count; k++)
			is_ours |= turns->chosen[k] == other;
		if (is_ours || other->started_ms >= record->ended_ms || !touches(other, changes))
			continue;
		if (MAX(other->started_ms, other->ended_ms) > record->started_ms ||
		    (!other->ended_ms && tree_store_is_locked(&turns->store, other->id, 0)))
			return other;
	}
	return NULL;
}
