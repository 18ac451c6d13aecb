#include "workspace/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/copy.h"
#include "workspace/relocate.h"
#include "workspace/snapshot.h"

struct scratch {
	struct temp temp;
	int lock;
	char *store;		   /* in `temp`; it holds the copy and an overlay's layers */
	char *tree;		   /* the copy */
	char *upper;		   /* where the overlay puts changes; NULL without one */
	struct sandbox source;	   /* the original, read-only: where our own git runs */
	struct snapshot snapshot;  /* of the copy as it was made */
	struct file_list initial;  /* the same, if the copy is no overlay */
	struct file_list original; /* the original at that time, if the copy is no overlay */
	struct strings excluded; /* the run's own files and hidden ones: never part of the patch */
	char *kept;
	struct buf saved; /* describes the changes that the kept file has */
	bool saved_all;	  /* the kept file has every one of them */
	bool was_restored;
};

static int lock_if_ours(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != geteuid() ||
	    lock_take(fd, path, (struct lock){ 0 }, &(struct error){ 0 }) <= 0)
		return -1;
	return TAKE_FD(fd);
}

/* Removes the copies whose clean-up process was killed too. A store is locked before it gets its
 * tree, so one that has a tree and no lock is abandoned. */
static void sweep_abandoned(const char *parent)
{
	AUTO_FREE char *pattern = xasprintf("%s/agentpipe-scratch-*/scratch/tree", parent);
	AUTO(globfree) glob_t found = { 0 };

	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *path = found.gl_pathv[i];

		path[strlen(path) - strlen("/scratch/tree")] = '\0';
		AUTO_CLOSE int lock = lock_if_ours(path);

		if (lock >= 0)
			file_remove_tree(path);
	}
}

/* The copy cannot lie in what it is a copy of. */
static char *choose_parent(const char *original, struct error *why)
{
	const char *const choices[] = { getenv("TMPDIR") ?: "", "/tmp", "/var/tmp" };

	for (size_t i = 0; i < COUNT_OF(choices); i++) {
		AUTO_FREE char *real = realpath(choices[i], NULL);

		if (real && !path_is_within(real, original))
			return TAKE(real);
	}
	error_set(why, FAULT_BAD_INVOCATION, "set TMPDIR to a directory outside %s", original);
	return NULL;
}

static int make_store(struct scratch *scratch, struct error *why)
{
	const char *original = scratch->source.repository;
	AUTO_FREE char *parent = choose_parent(original, why);

	if (!parent || temp_make_in(&scratch->temp, parent, "agentpipe-scratch", why) < 0)
		return -1;
	sweep_abandoned(parent);
	scratch->lock = lock_if_ours(scratch->temp.path);
	scratch->store = path_join(scratch->temp.path, "scratch");
	/* The copy keeps the original's name, since build tools name things after their directory.
	 */
	scratch->tree = xasprintf("%s/tree/%s", scratch->store, basename(original));
	scratch->snapshot = (struct snapshot){ &scratch->source, &scratch->temp,
					       scratch->tree + strlen(scratch->temp.path) + 1 };
	return file_make_dirs(scratch->tree, 0755, why);
}

/* The run's own directories are not copied, since a cache may be large. */
static void list_run_dirs(const struct scratch *scratch, struct strings *dirs)
{
	for (size_t i = 0; i < scratch->excluded.count; i++) {
		AUTO_FREE char *path =
			path_join(scratch->source.repository, scratch->excluded.items[i]);
		struct stat status;

		if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
			strings_add(dirs, scratch->excluded.items[i]);
	}
}

static void list_hidden(const struct scratch *scratch, struct strings *paths)
{
	const struct sandbox *source = &scratch->source;

	for (size_t i = 0; i < source->rule_count; i++) {
		const char *below = text_after(source->rules[i].path, source->repository);

		if (source->rules[i].kind == PATH_RULE_HIDDEN && below && below[0] == '/')
			strings_add(paths, below + 1);
	}
}

static int relocate(struct scratch *scratch, struct sandbox *sandbox, struct error *why)
{
	const struct sandbox *source = &scratch->source;

	relocate_editable_installs(sandbox, source->repository);
	if (relocate_virtualenvs(&scratch->initial, source->repository, scratch->tree, why) < 0 ||
	    relocate_git_pointer(source, scratch->tree, why) < 0)
		return -1;
	return relocate_git_settings(sandbox, source, scratch->store, why);
}

/* Empty if the original cannot be listed. */
static void list_original(const struct scratch *scratch, struct file_list *list)
{
	if (file_list_read(list, scratch->source.repository, &(struct error){ 0 }) == 0)
		return;
	file_list_release(list);
	*list = (struct file_list){ 0 };
}

/* In the tiers where tools can still read the original, the copy borrows git's objects. */
static int make_copy(struct scratch *scratch, struct sandbox *sandbox, struct error *why)
{
	const char *original = scratch->source.repository;
	AUTO_FREE char *objects = path_join(original, ".git/objects");
	AUTO_FREE char *real = realpath(objects, NULL);
	bool borrows = sandbox->tier != TIER_NAMESPACES && text_equal(real, objects) &&
		       !sandbox_hides(&scratch->source, objects);
	AUTO_STRINGS struct strings skipped = { 0 };

	list_run_dirs(scratch, &skipped);
	/* Without mounts, a hidden path is hidden by its absence from the copy. */
	if (sandbox->is_moved) {
		list_hidden(scratch, &skipped);
		list_hidden(scratch, &scratch->excluded);
	}
	if (borrows)
		strings_add(&skipped, ".git/objects");
	if (scratch->kept)
		list_original(scratch, &scratch->original);
	if (copy_tree(original, scratch->tree, &skipped, why) < 0 ||
	    file_list_read(&scratch->initial, scratch->tree, why) < 0 ||
	    (sandbox->is_moved && relocate(scratch, sandbox, why) < 0))
		return -1;
	if (!borrows)
		return 0;
	AUTO_FREE char *info = path_join(scratch->tree, ".git/objects/info");
	AUTO_FREE char *alternates = path_join(info, "alternates");

	sandbox_add_readable(sandbox, objects);
	if (file_make_dirs(info, 0777, why) < 0)
		return -1;
	return file_replace(alternates, objects, strlen(objects), why);
}

static int make_tree(struct scratch *scratch, struct sandbox *sandbox, struct error *why)
{
	const char *pinned = getenv("AGENT_SCRATCH") ?: "";

	if (*pinned && !text_equal(pinned, "copy"))
		return error_set(why, FAULT_BAD_CONFIG, "AGENT_SCRATCH can only be copy, not '%s'",
				 pinned);
	if (sandbox_redirect(sandbox, scratch->tree, why) < 0)
		return -1;
	if (!*pinned && sandbox->tier == TIER_NAMESPACES)
		scratch->upper =
			copy_by_overlay(scratch->source.repository, scratch->tree, scratch->store);
	return scratch->upper ? 0 : make_copy(scratch, sandbox, why);
}

static int apply_kept_patch(struct scratch *scratch, struct error *why)
{
	AUTO_BUF struct buf patch = { 0 };

	if (!scratch->kept || access(scratch->kept, F_OK) < 0)
		return 0;
	if (file_read(scratch->kept, &patch, SNAPSHOT_PATCH_MAX, why) < 0)
		return -1;
	scratch->was_restored = true;
	int status = snapshot_apply(&scratch->snapshot, &patch, why);

	if (status != SNAPSHOT_CONFLICT)
		return status;
	error_prefix(why,
		     "the earlier work in %s no longer fits the workspace; "
		     "merge that patch by hand, and remove it to go on",
		     scratch->kept);
	return error_recast(why, FAULT_BAD_INPUT);
}

static void exclude(struct scratch *scratch, const char *path)
{
	const char *top = scratch->source.repository;

	if (path && path_is_within(path, top) && !text_equal(path, top))
		strings_add(&scratch->excluded, path + strlen(top) + 1);
}

static int plan(struct scratch *scratch, enum sandbox_tier tier, struct sandbox_request request,
		const char *kept, struct error *why)
{
	request.mode = SANDBOX_READONLY;
	request.writable = &(struct strings){ 0 };
	request.network = false;
	if (sandbox_plan(&scratch->source, &request, why) < 0)
		return -1;
	scratch->source.tier = tier;
	if (kept && !(scratch->kept = path_destination(kept)))
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", kept);
	exclude(scratch, scratch->kept);
	for (size_t i = 0; i < scratch->source.run_files.count; i++)
		exclude(scratch, scratch->source.run_files.items[i]);
	return 0;
}

struct scratch *scratch_open(struct sandbox *sandbox, const struct sandbox_request *request,
			     const char *kept, struct error *why)
{
	AUTO(scratch_release) struct scratch *scratch = xcalloc(1, sizeof *scratch);

	scratch->lock = -1;
	if (plan(scratch, sandbox->tier, *request, kept, why) < 0 || make_store(scratch, why) < 0 ||
	    make_tree(scratch, sandbox, why) < 0 ||
	    snapshot_take(&scratch->snapshot, &scratch->excluded, why) < 0 ||
	    apply_kept_patch(scratch, why) < 0) {
		error_prefix(why, "--scratch");
		return NULL;
	}
	return TAKE(scratch);
}

struct scratch *scratch_open_disposable(struct sandbox *sandbox,
					const struct sandbox_request *request, struct error *why)
{
	AUTO(scratch_release) struct scratch *scratch = xcalloc(1, sizeof *scratch);

	scratch->lock = -1;
	if (plan(scratch, sandbox->tier, *request, NULL, why) < 0 || make_store(scratch, why) < 0 ||
	    make_tree(scratch, sandbox, why) < 0)
		return NULL;
	return TAKE(scratch);
}

void scratch_release(struct scratch **address)
{
	AUTO_FREE struct scratch *scratch = TAKE(*address);

	if (!scratch)
		return;
	if (scratch->upper)
		umount2(scratch->tree, MNT_DETACH);
	temp_remove(&scratch->temp);
	close_fd(&scratch->lock);
	sandbox_release(&scratch->source);
	file_list_release(&scratch->initial);
	file_list_release(&scratch->original);
	strings_release(&scratch->excluded);
	buf_release(&scratch->saved);
	free(scratch->store);
	free(scratch->tree);
	free(scratch->upper);
	free(scratch->kept);
}

const char *scratch_method(const struct scratch *scratch)
{
	return scratch->upper ? "overlay" : "copy";
}

bool scratch_was_restored(const struct scratch *scratch)
{
	return scratch->was_restored;
}

/* What others do to the original meanwhile is not among the changes. */
static int find_changes(const struct scratch *scratch, struct file_list *changes, struct error *why)
{
	AUTO_FILE_LIST struct file_list hidden = { 0 }, now = { 0 };

	if ((scratch->upper ? file_list_read_layers(&hidden, &now, scratch->source.repository,
						    scratch->upper, why) :
			      file_list_read(&now, scratch->tree, why)) < 0)
		return -1;
	file_list_compare(scratch->upper ? &hidden : &scratch->initial, &now, &scratch->excluded,
			  changes);
	changes->empty_dirs = now.empty_dirs ^ scratch->initial.empty_dirs;
	return 0;
}

static int keep_patch(const struct scratch *scratch, const struct buf *patch, struct error *why)
{
	if (patch->length > 0)
		return file_replace_private(scratch->kept, patch->data, patch->length, why);
	if (unlink(scratch->kept) < 0 && errno != ENOENT)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot remove %s", scratch->kept);
	return 0;
}

/* Whether a patch has a part for each change. A file that was written with the same bytes has
 * none, and a change of type has two with one header. */
static bool has_all(const struct buf *patch, const struct file_list *changes)
{
	const char *previous = "";
	size_t files = 0;

	for (size_t at = 0; at < patch->length; at += snapshot_part_length(patch, at)) {
		const char *header = patch->data + at;

		files += strncmp(header, previous, strcspn(header, "\n") + 1) != 0;
		previous = header;
	}
	return files == changes->count && changes->empty_dirs == 0;
}

int scratch_save(struct scratch *scratch, struct error *why)
{
	AUTO_FILE_LIST struct file_list changes = { 0 };
	AUTO_BUF struct buf state = { 0 }, patch = { 0 };

	if (!scratch->kept)
		return 0;
	if (find_changes(scratch, &changes, why) < 0)
		return -1;
	buf_printf(&state, "%" PRIx64 "\n", changes.empty_dirs);
	for (size_t i = 0; i < changes.count; i++)
		buf_printf(&state, "%s %s\n", changes.files[i].version ?: "",
			   changes.files[i].path);
	if (text_equal(state.data, scratch->saved.data))
		return 0;
	if (snapshot_diff(&scratch->snapshot, &changes, &patch, why) < 0 ||
	    keep_patch(scratch, &patch, why) < 0)
		return -1;
	buf_truncate(&scratch->saved, 0);
	buf_puts(&scratch->saved, state.data);
	scratch->saved_all = has_all(&patch, &changes);
	return 0;
}

/* Adds the files that others have changed in the original since it was copied. */
static void add_changed_meanwhile(const struct scratch *scratch, cJSON *paths)
{
	AUTO_FILE_LIST struct file_list now = { 0 }, changes = { 0 };

	if (scratch->original.count > 0)
		list_original(scratch, &now);
	if (now.count > 0)
		file_list_compare(&scratch->original, &now, &scratch->excluded, &changes);
	for (size_t i = 0; i < changes.count; i++)
		json_add(paths, NULL,
			 json_from_bytes(changes.files[i].path, strlen(changes.files[i].path)));
}

cJSON *scratch_describe(struct scratch *scratch, struct error *why)
{
	if (scratch_save(scratch, why) < 0)
		return NULL;
	cJSON *description = cJSON_CreateObject();

	json_add_bool(description, "patch_is_whole", scratch->saved_all);
	json_add_string(description, "files", scratch->upper ?: scratch->tree);
	add_changed_meanwhile(scratch, json_add_array(description, "changed_meanwhile"));
	return description;
}

cJSON *scratch_finish(struct scratch *scratch, struct strings *originals, struct error *why)
{
	AUTO_FILE_LIST struct file_list changes = { 0 };
	AUTO_BUF struct buf patch = { 0 };

	if (find_changes(scratch, &changes, why) < 0 ||
	    snapshot_diff(&scratch->snapshot, &changes, &patch, why) < 0 ||
	    (scratch->kept && keep_patch(scratch, &patch, why) < 0) ||
	    (originals && patch.length > 0 &&
	     snapshot_list_originals(&scratch->snapshot, originals, why) < 0)) {
		error_prefix(why, "--scratch: cannot make the patch");
		return NULL;
	}
	cJSON *parts = cJSON_CreateArray();

	for (size_t at = 0, length; at < patch.length; at += length) {
		length = snapshot_part_length(&patch, at);
		json_add(parts, NULL, json_from_bytes(patch.data + at, length));
	}
	return parts;
}

cJSON *scratch_list_commits(const struct scratch *scratch, const struct strings *postponed,
			    struct error *why)
{
	AUTO_STRINGS struct strings paths = { 0 };

	/* The diff of a commit that removes a hidden file would show it. */
	list_hidden(scratch, &paths);
	strings_add_all(&paths, postponed);
	return snapshot_list_commits(&scratch->snapshot, &paths, why);
}
