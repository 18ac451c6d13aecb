#include "workspace/checkpoint.h"

#include <stdlib.h>

#include "workspace/record.h"

struct checkpoint {
	struct tree_store store;
	struct record record;
};

struct checkpoint *checkpoint_open(const char *id, struct error *why)
{
	AUTO_CHECKPOINT struct checkpoint *checkpoint = xcalloc(1, sizeof *checkpoint);

	if (record_open(&checkpoint->store, id, &checkpoint->record, why) < 0)
		return NULL;
	if (checkpoint->record.is_taken)
		return TAKE(checkpoint);
	error_set(why, FAULT_BAD_INPUT, "snapshot %s was never finished", id);
	return NULL;
}

void checkpoint_release(struct checkpoint **checkpoint)
{
	if (!*checkpoint)
		return;
	record_release(&(*checkpoint)->record);
	tree_store_close(&(*checkpoint)->store);
	free(TAKE(*checkpoint));
}

void checkpoint_changes_release(struct checkpoint_changes *changes)
{
	for (size_t i = 0; i < changes->count; i++)
		free(changes->items[i].path);
	free(changes->items);
	*changes = (struct checkpoint_changes){ 0 };
}

static mode_t file_mode(const struct tree_node *node)
{
	return S_ISDIR(node->mode) ? 0 : node->mode;
}

int checkpoint_compare(struct checkpoint *checkpoint, struct checkpoint_changes *changes,
		       struct error *why)
{
	const struct record *record = &checkpoint->record;
	AUTO_TREE_CHANGES struct tree_changes all = { 0 };
	struct scan scan = { .store = &checkpoint->store, .distrusts_tmpfs = true };

	for (size_t i = 0; i < record->root_count; i++) {
		const struct record_root *root = &record->roots[i];
		struct tree_node now;

		if (record_scan(record, root, &scan, &now, why) < 0 ||
		    tree_compare(scan.store, root->path, &root->before, &now, &all, why) < 0)
			return -1;
	}
	for (size_t i = 0; i < all.count; i++) {
		const struct tree_change *change = &all.items[i];
		const char *path = record_show_path(record, change->path);

		if (S_ISDIR(change->new.mode) && change->new.flags & NODE_UNREADABLE &&
		    !(change->old.flags & NODE_UNREADABLE))
			return error_set(why, FAULT_BAD_INPUT,
					 "%s cannot be read, or is nested too deeply", path);
		if (file_mode(&change->old) || file_mode(&change->new))
			*PUSH(changes->items, changes->count) = (struct checkpoint_change){
				.path = xstrdup(path),
				.old_mode = file_mode(&change->old),
				.new_mode = file_mode(&change->new),
				.is_left_out = change->old.flags & NODE_LEFT_OUT,
				.is_generated =
					(change->old.flags | change->new.flags) & NODE_GENERATED,
				.is_in_repository =
					record_repository_length(record, change->path) > 0,
			};
	}
	return 0;
}

int checkpoint_read(struct checkpoint *checkpoint, const char *path, struct buf *bytes,
		    mode_t *mode, struct error *why)
{
	AUTO_FREE char *absolute = path_join(checkpoint->record.workspace, path);
	struct tree_node node;

	if (record_find(&checkpoint->store, &checkpoint->record, absolute, &node, why) < 0)
		return -1;
	*mode = file_mode(&node);
	if (*mode && bytes && tree_read(&checkpoint->store, &node, bytes, why) < 0)
		return error_prefix(why, "%s", path);
	return *mode != 0;
}
