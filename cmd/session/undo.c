/*
 * agent-session undo and redo. Each first stores the workspace as it is now, and then compares
 * three trees. So nothing that they replace is lost, and after a crash either can simply be run
 * again.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "session/revert.h"
#include "session/turns.h"
#include "session/worktrees.h"

enum { NAMED_MAX = 50 };

/* An undo or redo of one turn. */
struct undo {
	struct tree_store *store;
	struct record *record;
	bool is_redo, is_forced;
	bool was_cut_short;	      /* an earlier one may have left paths half done */
	struct tree_changes run;      /* what the turn changed */
	struct strings shared;	      /* among those, what another worktree may have changed */
	struct tree_node *now;	      /* for each root */
	struct tree_changes since;    /* from `before` to `now` */
	struct tree_changes *earlier; /* the same, as each earlier undo found it */
	size_t earlier_count;

	struct tree_changes steps;
	struct strings busy_repositories;   /* something else has changed in them */
	struct strings frozen_repositories; /* and so much that they are left as they are */
	size_t conflicts, lost, lost_generated;
};

static void undo_release(struct undo *undo)
{
	tree_changes_release(&undo->run);
	tree_changes_release(&undo->since);
	tree_changes_release(&undo->steps);
	for (size_t i = 0; i < undo->earlier_count; i++)
		tree_changes_release(&undo->earlier[i]);
	free(undo->earlier);
	free(undo->now);
	strings_release(&undo->shared);
	strings_release(&undo->busy_repositories);
	strings_release(&undo->frozen_repositories);
}

/* Stores the workspace, with every file that may be replaced, and compares it with the snapshot. */
static int scan_now(struct undo *undo, struct error *why)
{
	struct record *record = undo->record;
	AUTO(table_release) struct table wanted = { 0 };
	struct scan scan = { .store = undo->store, .is_durable = true, .wanted = &wanted };

	undo->now = xcalloc(record->root_count, sizeof *undo->now);
	for (size_t i = 0; i < undo->run.count; i++)
		if (!(undo->run.items[i].old.flags & NODE_LEFT_OUT))
			table_put(&wanted, undo->run.items[i].path, undo);
	for (size_t k = 0; k < record->roots[0].undone_count; k++)
		*PUSH(undo->earlier, undo->earlier_count) = (struct tree_changes){ 0 };
	for (size_t i = 0; i < record->root_count; i++) {
		const struct record_root *root = &record->roots[i];

		if (record_scan(record, root, &scan, &undo->now[i], why) < 0 ||
		    tree_compare(undo->store, root->path, &root->before, &undo->now[i],
				 &undo->since, why) < 0)
			return -1;
		for (size_t k = 0; k < MIN(root->undone_count, undo->earlier_count); k++)
			if (tree_compare(undo->store, root->path, &root->before, &root->undone[k],
					 &undo->earlier[k], why) < 0)
				return -1;
	}
	tree_changes_sort(&undo->run);
	tree_changes_sort(&undo->since);
	for (size_t k = 0; k < undo->earlier_count; k++)
		tree_changes_sort(&undo->earlier[k]);
	return 0;
}

static const struct tree_node *find_now(const struct undo *undo, const struct tree_change *change)
{
	return tree_changes_find_new(&undo->since, change->path) ?: &change->old;
}

/* The path as the latest undo found it; NULL if no undo has had to change it. An undo that resumed
 * another may have found it missing, or with the rights that the first had added. */
static const struct tree_node *find_undone(const struct undo *undo,
					   const struct tree_change *change)
{
	for (size_t k = undo->earlier_count; k-- > 0;) {
		const struct tree_node *node =
			tree_changes_find_new(&undo->earlier[k], change->path);

		if (node && (k == 0 || (node->mode && !S_ISDIR(node->mode))))
			return node;
	}
	return NULL;
}

/* A file that the snapshot left out may only have been moved. Its bytes are then stored by now. */
static void recover_moved_files(struct undo *undo)
{
	AUTO(table_release) struct table stored = { 0 };
	AUTO_STRINGS struct strings keys = { 0 };

	for (size_t i = 0; i < undo->run.count; i++) {
		const struct tree_change *change = &undo->run.items[i];
		const struct tree_node *node = find_undone(undo, change) ?: find_now(undo, change);
		AUTO_FREE char *key = tree_identity(node);

		if (S_ISREG(node->mode) && !(node->flags & NODE_LEFT_OUT)) {
			strings_add(&keys, key);
			table_put(&stored, keys.items[keys.count - 1], node);
		}
	}
	for (size_t i = 0; i < undo->run.count; i++) {
		struct tree_change *change = &undo->run.items[i];
		AUTO_FREE char *key = tree_identity(&change->old);
		const struct tree_node *node = table_get(&stored, key);

		if (node && change->old.flags & NODE_LEFT_OUT && !change->new.mode)
			change->old = *node;
	}
}

/* Whether someone else has changed a path that the turn changed. */
static bool has_changed_since(const struct undo *undo, const struct tree_change *change)
{
	const struct tree_node *now = find_now(undo, change), *undone = find_undone(undo, change);
	bool has_dir = S_ISDIR(change->old.mode) || S_ISDIR(change->new.mode);

	if (undo->was_cut_short && has_dir && (!now->mode || S_ISDIR(now->mode)))
		return false;
	if (tree_same(undo->store, change->path, now, &change->old) ||
	    tree_same(undo->store, change->path, now, &change->new))
		return false;
	/* A file without stored bytes is known by its inode, which a redo does not keep. */
	return !undone || !(undo->is_redo || NODE_LEFT_OUT & change->new.flags) ||
	       !tree_same(undo->store, change->path, now, undone);
}

static void note_repository(const struct undo *undo, const char *path, struct strings *list)
{
	AUTO_FREE char *dir = xstrndup(path, record_repository_length(undo->record, path));

	if (*dir && !strings_contain(list, dir))
		strings_add(list, dir);
}

/* A repository is one whole. Later commits may need the run's objects, and restoring only some of
 * its refs would give a state that never was. */
static void judge_repositories(struct undo *undo)
{
	for (size_t i = 0; i < undo->since.count; i++) {
		char *path = undo->since.items[i].path;

		if (!tree_changes_find_new(&undo->run, path) &&
		    !text_equal(basename(path), REVERT_DRAFT))
			note_repository(undo, path, &undo->busy_repositories);
	}
	for (size_t i = 0; i < undo->run.count; i++) {
		const struct tree_change *change = &undo->run.items[i];
		size_t length = record_repository_length(undo->record, change->path);

		if (length == 0)
			continue;
		bool goes =
			!change->path[length] && !(undo->is_redo ? change->new : change->old).mode;
		bool conflicts = has_changed_since(undo, change);

		if (conflicts)
			note_repository(undo, change->path, &undo->busy_repositories);
		if (!undo->is_forced &&
		    (conflicts ||
		     (goes && path_is_within_any(change->path, &undo->busy_repositories))))
			note_repository(undo, change->path, &undo->frozen_repositories);
	}
}

static void plan_step(struct undo *undo, const struct tree_change *change)
{
	const struct tree_node *now = find_now(undo, change);
	const struct tree_node *target = undo->is_redo ? find_undone(undo, change) : &change->old;
	const char *path = change->path, *shown = record_show_path(undo->record, path);
	bool is_generated = (change->old.flags | change->new.flags) & NODE_GENERATED;

	if (!target || tree_same(undo->store, path, now, target))
		return;
	if (target->flags & NODE_LEFT_OUT) {
		if (is_generated)
			undo->lost_generated += !undo->is_redo;
		else if (!undo->is_redo && undo->lost++ < NAMED_MAX)
			log_warn("cannot restore %s, which the snapshot left out", shown);
		return;
	}
	if (!undo->is_forced && has_changed_since(undo, change)) {
		if (is_generated)
			undo->lost_generated++;
		else if (undo->conflicts++ < NAMED_MAX)
			log_warn("%s has changed since, and stays as it is", shown);
		return;
	}
	if (!undo->is_forced && !undo->is_redo && strings_contain(&undo->shared, path)) {
		if (undo->conflicts++ < NAMED_MAX)
			log_warn(
				"%s may have been changed from another worktree, and stays as it is",
				shown);
		return;
	}
	if (record_is_object(undo->record, path) ?
		    !target->mode && path_is_within_any(path, &undo->busy_repositories) :
		    path_is_within_any(path, &undo->frozen_repositories))
		return;
	*PUSH(undo->steps.items, undo->steps.count) =
		(struct tree_change){ xstrdup(path), *now, *target };
}

static void report(const struct undo *undo)
{
	const struct strings *frozen = &undo->frozen_repositories;

	if (undo->conflicts > NAMED_MAX)
		log_warn("so have %zu more files", undo->conflicts - NAMED_MAX);
	for (size_t i = 0; i < frozen->count; i++)
		log_warn("the repository %s has changed since, and stays as it is",
			 record_show_path(undo->record, frozen->items[i]));
	if (undo->lost_generated > 0)
		log_warn(
			"dependency or build directories are not in the snapshot, and differ in %zu "
			"of their files; install or build them again",
			undo->lost_generated);
}

struct outcome {
	size_t files;
	bool has_repository, needs_force, is_incomplete;
};

/* The files must be on disk before the record says that the work is done. */
static int sync_roots(const struct record *record, struct error *why)
{
	for (size_t i = 0; i < record->root_count; i++) {
		AUTO_CLOSE int fd = open(record->roots[i].path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0 && syncfs(fd) < 0)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s",
					 record->roots[i].path);
	}
	return 0;
}

static int apply(struct undo *undo, struct outcome *outcome, struct error *why)
{
	struct record *record = undo->record;

	if (scan_now(undo, why) < 0)
		return -1;
	recover_moved_files(undo);
	judge_repositories(undo);
	for (size_t i = 0; i < undo->run.count; i++)
		plan_step(undo, &undo->run.items[i]);
	report(undo);
	for (size_t i = 0; !undo->is_redo && i < record->root_count; i++)
		*PUSH(record->roots[i].undone, record->roots[i].undone_count) = undo->now[i];
	record->state = undo->is_redo ? RECORD_REDOING : RECORD_UNDOING;
	if (record_save(undo->store, record, why) < 0)
		return -1;
	int failures = revert_files(undo->store, &undo->steps, why);
	bool has_left = undo->conflicts > 0 || undo->frozen_repositories.count > 0;

	if (failures < 0)
		return -1;
	for (size_t i = 0; i < undo->steps.count; i++) {
		const struct tree_change *step = &undo->steps.items[i];

		if (record_repository_length(record, step->path) > 0)
			outcome->has_repository = true;
		else
			outcome->files += !S_ISDIR(step->new.mode ?: step->old.mode);
	}
	outcome->needs_force |= has_left;
	outcome->is_incomplete |= failures > 0 || undo->lost > 0;
	if (has_left || failures > 0)
		return 0;
	if (sync_roots(record, why) < 0)
		return -1;
	record->state = undo->is_redo ? RECORD_DONE : RECORD_UNDONE;
	return record_save(undo->store, record, why);
}

/* Whether some of a turn's changes may be someone else's. If so, it lists the files. */
static bool is_in_doubt(struct turns *turns, const struct record *record,
			const struct tree_changes *changes)
{
	AUTO_STRINGS struct strings wholes = { 0 };
	const struct record *other = turns_find_overlap(turns, record, changes);

	if (record->state != RECORD_DONE || (record->ended_ms && !other))
		return false;
	if (other)
		log_warn(
			"the run %s worked here at the same time, and may have made some of these:",
			other->session_id ?: other->id);
	else
		log_warn("the run's end was not recorded, so some of these may be later changes:");
	for (size_t i = 0; i < changes->count; i++) {
		const struct tree_change *change = &changes->items[i];
		size_t length = record_repository_length(record, change->path);
		AUTO_FREE char *path = xstrndup(change->path, length ?: SIZE_MAX);

		if (path_is_within_any(path, &wholes))
			continue;
		if (length > 0 || (change->old.flags | change->new.flags) & NODE_GENERATED)
			strings_add(&wholes, path);
		log_warn("  %s", record_show_path(record, path));
	}
	return true;
}

static int run_turns(const struct session_settings *settings, bool is_redo, struct error *why)
{
	const char *verb = is_redo ? "redo" : "undo";
	AUTO_TURNS struct turns turns = { 0 };
	struct outcome outcome = { 0 };
	const char *done = NULL; /* the last turn that had changes */

	if (turns_open(&turns, settings, false, why) < 0)
		return -1;
	for (size_t i = 0; i < turns.count; i++) {
		struct record *record = turns.chosen[is_redo ? turns.count - 1 - i : i];
		AUTO(undo_release)
		struct undo undo = { &turns.store, record, is_redo, settings->force,
				     record->state == RECORD_UNDOING ||
					     record->state == RECORD_REDOING };

		if (record->state == (is_redo ? RECORD_DONE : RECORD_UNDONE) ||
		    (settings->turn && done && !text_equal(done, record->turn_id)))
			continue;
		if (turns_list_changes(&turns, record, &undo.run, why) < 0)
			return -1;
		if (worktrees_drop_others(&turns.store, record, &undo.run, &undo.shared) &&
		    !is_redo)
			log_warn(
				"another worktree was used during the run; its branch and index stay as they are");
		if (undo.run.count == 0)
			continue;
		if (!is_redo && !settings->force && is_in_doubt(&turns, record, &undo.run)) {
			outcome.needs_force = true;
			break;
		}
		if (apply(&undo, &outcome, why) < 0)
			return -1;
		done = record->turn_id;
	}
	if (outcome.files > 0 || outcome.has_repository)
		log_warn("restored %zu file%s%s; agent-session %s reverses this", outcome.files,
			 outcome.files == 1 ? "" : "s",
			 outcome.has_repository ? " and the repository" : "",
			 is_redo ? "undo" : "redo");
	if (outcome.needs_force)
		log_warn("to %s the files named above too, add --force", verb);
	else if (!done)
		log_warn("there is nothing to %s", verb);
	return outcome.needs_force || outcome.is_incomplete || (settings->turn && !done) ?
		       EXIT_NO :
		       EXIT_DONE;
}

int session_undo(const struct session_settings *settings, struct error *why)
{
	return run_turns(settings, false, why);
}

int session_redo(const struct session_settings *settings, struct error *why)
{
	return run_turns(settings, true, why);
}
