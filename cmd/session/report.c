#include "session/report.h"

#include <stdlib.h>

#include "base/text.h"
#include "session/patch.h"
#include "session/worktrees.h"

cJSON *report_path(const struct record *record, const char *path)
{
	const char *shown = record_show_path(record, path);

	return json_from_bytes(shown, strlen(shown));
}

/* Lists the attempts that a turn resumes, the latest first. One that was undone has left no
 * changes. One whose end is not known ends where the next begins. */
static void find_earlier_attempts(struct tree_store *store, const struct record *last,
				  struct record_list *earlier)
{
	AUTO_RECORD_LIST struct record_list all = { 0 };
	const struct record *next = last;

	record_list_read(store, &all);
	for (size_t i = 0; i < all.count; i++) {
		struct record *record = &all.items[i];

		if (!text_equal(record->turn_id, last->turn_id) ||
		    text_equal(record->id, last->id) || !record->is_taken ||
		    record->state == RECORD_UNDONE ||
		    !text_equal(record->workspace, last->workspace))
			continue;
		for (size_t k = 0; !record->ended_ms && k < record->root_count; k++) {
			struct record_root *root = &record->roots[k];

			if (!record_root_of(next, root->path) ||
			    record_find(store, next, root->path, &root->after,
					&(struct error){ 0 }) < 0)
				root->after = root->before;
		}
		*PUSH(earlier->items, earlier->count) = *record;
		*record = (struct record){ 0 };
		next = &earlier->items[earlier->count - 1];
	}
}

/* The outermost dependency or build directory at or above a change. The caller frees it. */
static char *find_generated_dir(const struct checkout *checkout, const char *path)
{
	const struct record_root *root = record_root_of(checkout->record, path);

	for (const char *end = root ? path + strlen(root->path) : ""; *end;) {
		end = strchrnul(end + 1, '/');
		AUTO_FREE char *dir = xstrndup(path, (size_t)(end - path));
		const char *inner = dir + strlen(root->path);
		struct tree_node old = { 0 }, new = { 0 };

		tree_find(checkout->store, &root->before, inner, &old, &(struct error){ 0 });
		tree_find(checkout->store, &root->after, inner, &new, &(struct error){ 0 });
		if ((old.flags | new.flags) & NODE_GENERATED)
			return TAKE(dir);
	}
	return xstrdup(path);
}

/* Changes come in order, so a path that is repeated is the last one. */
static void add_once(const struct record *record, cJSON *fields, const char *key, const char *path)
{
	cJSON *list = (cJSON *)json_get(fields, key) ?: json_add_array(fields, key);
	AUTO_JSON cJSON *value = report_path(record, path);

	if (!list->child || !text_equal(json_string(list->child->prev), json_string(value)))
		json_add(list, NULL, TAKE(value));
}

static void describe_file(const struct checkout *checkout, const struct tree_change *change,
			  cJSON *list)
{
	cJSON *entry = json_add_object(list, NULL);
	struct line_counts lines;

	patch_append(checkout->store, change, change->path, NULL, &lines, &(struct error){ 0 });
	json_add(entry, "path", report_path(checkout->record, change->path));
	json_add_string(entry, "change", patch_kind(change));
	json_add_integer(entry, "added", (int64_t)lines.added);
	json_add_integer(entry, "removed", (int64_t)lines.removed);
}

static void describe_changes(const struct checkout *checkout, const struct tree_changes *changes,
			     cJSON *fields)
{
	const struct record *record = checkout->record;
	cJSON *list = json_add_array(fields, "changes");
	AUTO_FREE char *generated = NULL;

	for (size_t i = 0; i < changes->count; i++) {
		const struct tree_change *change = &changes->items[i];
		bool is_generated = (change->old.flags | change->new.flags) & NODE_GENERATED;
		bool was_left_out = change->old.flags & NODE_LEFT_OUT;

		if (is_generated && !(generated && path_is_within(change->path, generated))) {
			free(generated);
			generated = find_generated_dir(checkout, change->path);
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
			describe_file(checkout, change, list);
	}
}

static void describe_losses(struct checkout *checkout, const struct tree_changes *changes,
			    cJSON *fields)
{
	AUTO_STRINGS struct strings paths = { 0 };
	bool lost_history = checkout_lost_history(checkout, changes);

	checkout_list_discarded(checkout, changes, &paths);
	if (!lost_history && paths.count == 0)
		return;
	cJSON *discarded = json_add_object(fields, "discarded");
	cJSON *files = json_add_array(discarded, "files");

	for (size_t i = 0; i < paths.count; i++)
		json_add(files, NULL, report_path(checkout->record, paths.items[i]));
	json_add_bool(discarded, "history", lost_history);
}

/* What the user did between two attempts is not among the turn's changes. */
int report_turn(struct checkout *checkout, cJSON *fields, struct error *why)
{
	const struct record *last = checkout->record;
	AUTO_RECORD_LIST struct record_list earlier = { 0 };
	AUTO_TREE_CHANGES struct tree_changes changes = { 0 };

	if (record_compare(checkout->store, last, &changes, why) < 0)
		return -1;
	worktrees_drop_others(checkout->store, last, &changes, NULL);
	if (!text_equal(last->turn_id, last->id))
		find_earlier_attempts(checkout->store, last, &earlier);
	for (size_t i = 0; i < earlier.count; i++) {
		AUTO_TREE_CHANGES struct tree_changes attempt = { 0 };

		if (record_compare(checkout->store, &earlier.items[i], &attempt, why) < 0)
			return -1;
		worktrees_drop_others(checkout->store, &earlier.items[i], &attempt, NULL);
		tree_changes_merge(checkout->store, &changes, &attempt);
	}
	describe_changes(checkout, &changes, fields);
	/* Losses are judged against the refs that the first attempt found. */
	if (earlier.count > 0)
		checkout->record = &earlier.items[earlier.count - 1];
	describe_losses(checkout, &changes, fields);
	checkout->record = last;
	json_add_string(fields, "snapshot_id", last->id);
	return 0;
}
