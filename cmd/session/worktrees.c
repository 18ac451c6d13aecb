#include "session/worktrees.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

#define READ_MAX ((int64_t)(256 * MIB))

struct survey {
	struct tree_store *store;
	const struct record *record;
	const struct tree_changes *changes;
};

/* The git directory of the one worktree to which a path belongs; NULL if they all share it. The
 * main worktree's is the common directory itself. The caller frees it. */
static char *find_owner(const char *common, const char *path)
{
	static const char *const shared[] = { "/objects",     "/refs",	   "/logs/refs",
					      "/packed-refs", "/reftable", "/config",
					      "/hooks",	      "/info",	   "/worktrees",
					      "/rr-cache",    "/shallow",  "/lfs" };
	const char *name = text_after(path, common) ?: "",
		   *linked = text_after(name, "/worktrees/");

	if (linked)
		return xstrndup(path, (size_t)(strchrnul(linked, '/') - path));
	for (size_t i = 0; i < COUNT_OF(shared); i++)
		if (path_is_within(name, shared[i]))
			return NULL;
	return *name == '/' ? xstrdup(common) : NULL;
}

/* Empty unless the node is a file. */
static struct buf read_node(const struct survey *survey, const struct tree_node *node)
{
	struct buf bytes = { 0 };

	buf_puts(&bytes, "");
	if (S_ISREG(node->mode) && node->size <= READ_MAX)
		tree_read(survey->store, node, &bytes, &(struct error){ 0 });
	return bytes;
}

/* The first line of a file before or after the turn. The caller frees it. */
static char *read_line(const struct survey *survey, const char *dir, const char *name,
		       bool is_after)
{
	AUTO_FREE char *path = path_join(dir, name);
	struct tree_node node;

	record_find(survey->store, survey->record, path, &node, &(struct error){ 0 });
	for (size_t i = 0; is_after && i < survey->changes->count; i++)
		if (text_equal(survey->changes->items[i].path, path))
			node = survey->changes->items[i].new;
	AUTO_BUF struct buf text = read_node(survey, &node);

	return xstrndup(text.data, strcspn(text.data, "\n"));
}

/* Whether a worktree's files lie outside the snapshot, and so are not the run's. */
static bool is_other(const struct survey *survey, const char *git_dir)
{
	const struct record *record = survey->record;

	if (text_equal(git_dir, record->git_dir))
		return false;
	if (text_equal(git_dir, record->git_common))
		return record_root_of(record, git_dir)->is_repository;
	AUTO_FREE char *line = read_line(survey, git_dir, "gitdir", true);
	AUTO_FREE char *pointer = path_from_relative(git_dir, line);

	return access(pointer, F_OK) == 0 && !record_root_of(record, pointer);
}

/* Work in a worktree or its submodules extends a reflog, or stages something. Damage to those files
 * does neither. */
static bool shows_use(const struct survey *survey, const struct tree_change *change)
{
	bool is_index = text_equal(basename(change->path), "index");

	if (!is_index && fnmatch("*/logs/HEAD", change->path, 0) != 0)
		return false;
	AUTO_BUF struct buf old = read_node(survey, &change->old);
	AUTO_BUF struct buf new = read_node(survey, &change->new);

	return is_index ? text_after(new.data, "DIRC") && change->new.mode == change->old.mode :
			  new.length > old.length &&text_after(new.data, old.data);
}

static void add_ref(const struct survey *survey, const char *ref, struct strings *files)
{
	strings_addf(files, "%s/%s", survey->record->git_common, ref);
	strings_addf(files, "%s/logs/%s", survey->record->git_common, ref);
}

/* Adds the files of the branches that a worktree was on when the turn began, and when it ended. */
static void add_branches(const struct survey *survey, const char *git_dir, struct strings *files)
{
	for (int is_after = 0; is_after <= 1; is_after++) {
		AUTO_FREE char *head = read_line(survey, git_dir, "HEAD", is_after);

		if (text_after(head, "ref: refs/heads/"))
			add_ref(survey, text_after(head, "ref: "), files);
	}
}

static void list_used(const struct survey *survey, struct strings *git_dirs)
{
	for (size_t i = 0; i < survey->changes->count; i++) {
		const struct tree_change *change = &survey->changes->items[i];
		AUTO_FREE char *owner = find_owner(survey->record->git_common, change->path);

		if (owner && shows_use(survey, change) && is_other(survey, owner))
			strings_add(git_dirs, owner);
	}
}

/* A file that is gone is left to the undo, unless it is a worktree's own: MERGE_HEAD and the like
 * must not come back. */
static bool is_theirs(const struct tree_change *change, const char *owner,
		      const struct strings *used, const struct strings *refs)
{
	if (!owner)
		return path_is_within_any(change->path, refs) && change->new.mode;
	return strings_contain(used, owner) &&
	       (change->new.mode || !path_is_within(change->path + strlen(owner), "/modules"));
}

bool worktrees_drop_others(struct tree_store *store, const struct record *record,
			   struct tree_changes *changes, struct strings *shared)
{
	const struct survey survey = { store, record, changes };
	AUTO_STRINGS struct strings used = { 0 }, ours = { 0 }, theirs = { 0 };
	size_t kept = 0;

	if (record->git_common)
		list_used(&survey, &used);
	if (used.count == 0)
		return false;
	add_branches(&survey, record->git_dir, &ours);
	for (size_t i = 0; i < used.count; i++)
		add_branches(&survey, used.items[i], &theirs);
	add_ref(&survey, "refs/remotes", &theirs);
	for (size_t i = 0; i < changes->count; i++) {
		const struct tree_change *change = &changes->items[i];
		AUTO_FREE char *owner = find_owner(record->git_common, change->path);
		bool is_ours = strings_contain(&ours, change->path);

		if (!is_ours && is_theirs(change, owner, &used, &theirs)) {
			free(change->path);
			continue;
		}
		/* Their branch's file may be gone only because git gc has packed it. */
		bool is_written =
			S_ISREG(change->new.mode) || strings_contain(&theirs, change->path);

		if (shared && !owner && !is_ours && is_written &&
		    path_is_within(change->path, record->git_common) &&
		    !record_is_object(record, change->path))
			strings_add(shared, change->path);
		changes->items[kept++] = *change;
	}
	changes->count = kept;
	return true;
}
