/* agent-session diff. */
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "secret/checkout.h"
#include "secret/set.h"
#include "session/patch.h"
#include "session/turns.h"
#include "session/worktrees.h"

#define SECRET_FILE_MAX ((int64_t)MIB)

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct tree_change *)a)->path, ((const struct tree_change *)b)->path);
}

static int collect(struct turns *turns, bool is_one_turn, struct tree_changes *merged,
		   struct error *why)
{
	const char *shown = NULL; /* the turn that has changes */

	for (size_t i = 0; i < turns->count; i++) {
		AUTO_TREE_CHANGES struct tree_changes changes = { 0 };
		struct record *record = turns->chosen[i];

		if (is_one_turn && (record->state == RECORD_UNDONE ||
				    (shown && !text_equal(shown, record->turn_id))))
			continue;
		if (turns_list_changes(turns, record, &changes, why) < 0)
			return -1;
		worktrees_drop_others(&turns->store, record, &changes, NULL);
		if (changes.count > 0 && !record->ended_ms)
			log_warn("the run's end is not recorded, so this shows all changes since");
		else if (turns_find_overlap(turns, record, &changes))
			log_warn("another run overlapped this one, so some changes may be its");
		if (changes.count > 0)
			shown = record->turn_id;
		tree_changes_merge(&turns->store, merged, &changes);
	}
	if (merged->count > 0)
		qsort(merged->items, merged->count, sizeof *merged->items, compare_paths);
	return 0;
}

static void add_secret(void *context, const char *prefix, const char *value)
{
	bool needs_prefix = *prefix && secret_is_plain_word(value);

	if (needs_prefix || !secret_set_add(context, "", value))
		secret_set_add(context, prefix, value);
}

static void add_secrets_of(struct tree_store *store, const struct tree_node *node,
			   enum secret_format format, struct secret_set *set)
{
	AUTO_BUF struct buf text = { 0 };

	if (format != SECRET_FORMAT_NONE && S_ISREG(node->mode) && node->size <= SECRET_FILE_MAX &&
	    tree_read(store, node, &text, &(struct error){ 0 }) == 0)
		secret_parse(format, text.data, text.length,
			     &(struct secret_sink){ add_secret, set });
}

static enum secret_format format_of(const char *path, bool is_in_repository)
{
	return is_in_repository && text_equal(basename(path), "config") ? SECRET_FORMAT_INI :
									  secret_format_of(path);
}

static void add_secrets_below(struct tree_store *store, const struct tree_node *dir,
			      bool is_in_repository, struct secret_set *set)
{
	AUTO_TREE_LISTING struct tree_listing listing = { 0 };

	tree_listing_open(&listing, store, dir, &(struct error){ 0 });
	for (; listing.name; tree_listing_advance(&listing)) {
		add_secrets_of(store, &listing.node, format_of(listing.name, is_in_repository),
			       set);
		if (!(listing.node.flags & NODE_GENERATED))
			add_secrets_below(store, &listing.node,
					  is_in_repository || text_equal(listing.name, ".git"),
					  set);
	}
}

/* The secrets come from the snapshots too, since the run may have changed or deleted their files.
 */
static void mask(struct turns *turns, struct buf *patch)
{
	AUTO(secret_set_release) struct secret_set set = { 0 };
	AUTO_SECRETS struct checkout_secrets *current = checkout_secrets_open(
		&(struct sandbox_request){ turns->chosen[0]->workspace, SANDBOX_READONLY });
	struct buf masked = { 0 };

	for (size_t i = 0; i < turns->count; i++)
		for (size_t k = 0; k < turns->chosen[i]->root_count; k++) {
			const struct record_root *root = &turns->chosen[i]->roots[k];

			add_secrets_below(&turns->store, &root->before, root->is_repository, &set);
			add_secrets_below(&turns->store, &root->after, root->is_repository, &set);
		}
	for (char **entry = environ; *entry; entry++)
		secret_parse_variable(*entry, &(struct secret_sink){ add_secret, &set });
	secret_set_mask(&set, &masked, patch->data, patch->length, false);
	buf_release(patch);
	*patch = masked;
	checkout_secrets_mask(current, patch);
}

static void append_stat(struct buf *out, const struct tree_change *change, const char *name,
			struct line_counts lines)
{
	buf_printf(out, "%s  ", patch_kind(change));
	text_append_visible(out, name, strlen(name), TEXT_ONE_LINE);
	buf_printf(out, "  +%zu -%zu\n", lines.added, lines.removed);
}

int session_diff(const struct session_settings *settings, struct error *why)
{
	AUTO_TURNS struct turns turns = { 0 };
	AUTO_TREE_CHANGES struct tree_changes changes = { 0 };
	AUTO_BUF struct buf out = { 0 }, visible = { 0 };
	struct line_counts total = { 0 }, lines;
	size_t files = 0;

	if (turns_open(&turns, settings, true, why) < 0 ||
	    collect(&turns, settings->turn, &changes, why) < 0)
		return -1;
	for (size_t i = 0; i < changes.count; i++) {
		const struct tree_change *change = &changes.items[i];
		const char *name = record_show_path(turns.chosen[0], change->path);

		if (!patch_kind(change) ||
		    (change->old.flags | change->new.flags) & NODE_GENERATED ||
		    record_repository_length(turns.chosen[0], change->path) > 0)
			continue;
		if (patch_append(&turns.store, change, name, settings->stat ? NULL : &out, &lines,
				 why) < 0)
			return -1;
		if (settings->stat)
			append_stat(&out, change, name, lines);
		files++;
		total.added += lines.added;
		total.removed += lines.removed;
	}
	if (out.length == 0)
		return EXIT_DONE;
	if (settings->stat)
		buf_printf(&out, "%zu file%s changed, +%zu -%zu\n", files, files == 1 ? "" : "s",
			   total.added, total.removed);
	mask(&turns, &out);
	if (!isatty(STDOUT_FILENO))
		return io_print(&out, why);
	text_append_visible(&visible, out.data, out.length, TEXT_LINES);
	return io_print(&visible, why);
}
