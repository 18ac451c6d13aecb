#include "session/checkout.h"

#include <fnmatch.h>
#include <sha1.h>
#include <sha2.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/line_diff.h"
#include "base/repository.h"
#include "base/text.h"
#include "sandbox/process.h"

#define GIT_MS (30 * SECOND_MS)
#define COMPARED_MAX ((int64_t)(16 * MIB))
#define HEX_DIGITS "0123456789abcdef"
enum { SHA1_LENGTH = 40, SHA256_LENGTH = 64, REWRITTEN_LINES_MIN = 3 };

/* Returns git's exit status, or -1 if it did not run to its end. */
static int ask_git(struct checkout *checkout, const char *const *arguments, const struct buf *input,
		   struct buf *out)
{
	AUTO_CAPTURE struct capture capture = { input, GIT_MS, 256 * MIB };
	struct error why;

	if (!checkout->has_tier && confined_choose_tier(checkout->sandbox, &why) < 0)
		return -1;
	checkout->has_tier = true;
	if (git_run(checkout->sandbox, &(struct git_command){ arguments }, &capture, &why) < 0 ||
	    capture.ending != CAPTURE_WHOLE)
		return -1;
	buf_append(out, capture.out.data, capture.out.length);
	if (git_check(&capture, FAULT_BAD_INPUT, &why) == 0)
		return 0;
	return why.fault == FAULT_BAD_INPUT ? 1 : -1;
}

void checkout_forget(struct checkout *checkout)
{
	table_release(&checkout->ignored);
	checkout->ignored = (struct table){ 0 };
	strings_release(&checkout->ignored_paths);
	strings_release(&checkout->asked);
}

static char *parent_of(const char *path)
{
	return xstrndup(path, (size_t)(strrchr(path, '/') - path));
}

/* Where git is to run for a path: the top of its repository, but no higher than its root.
 * NULL if the path is in no repository. The caller frees it. */
static char *find_git_place(const struct checkout *checkout, const char *path)
{
	const char *root = record_root_of(checkout->record, path)->path;
	AUTO_FREE char *dir = parent_of(path), *top = repository_top(dir, checkout->sandbox->home);

	return top ? xstrdup(path_is_within(top, root) ? top : root) : NULL;
}

static void list_ignored(struct checkout *checkout, const char *dir)
{
	AUTO_BUF struct buf out = { 0 };
	struct strings *paths = &checkout->ignored_paths;

	strings_add(&checkout->asked, dir);
	if (ask_git(checkout,
		    GIT_WORDS("-C", dir, "ls-files", "-z", "--others", "--ignored",
			      "--exclude-standard", "--directory"),
		    NULL, &out) != 0)
		return;
	for (size_t at = 0, length; at < out.length; at += length + 1) {
		length = strlen(out.data + at);
		strings_addf(paths, "%s/%.*s", dir,
			     (int)length - (length > 0 && out.data[at + length - 1] == '/'),
			     out.data + at);
		table_put(&checkout->ignored, paths->items[paths->count - 1], checkout);
	}
}

/* Where git fails or is not installed, a repository ignores nothing, and so nothing is lost. */
int checkout_ignores(void *context, const char *path)
{
	struct checkout *checkout = context;
	AUTO_FREE char *dir = find_git_place(checkout, path), *part = xstrdup(path);

	if (!dir)
		return -1;
	if (!strings_contain(&checkout->asked, dir))
		list_ignored(checkout, dir);
	for (; strlen(part) > strlen(dir); *strrchr(part, '/') = '\0')
		if (table_get(&checkout->ignored, part))
			return 1;
	return 0;
}

/* Repositories as they were. */

/* The arguments of ask_git for a repository whose working tree may be gone. */
#define IN_REPOSITORY(git_dir, ...) GIT_WORDS("--git-dir", git_dir, "--work-tree=/", __VA_ARGS__)

/* Zero if there was no such file. */
static struct tree_node find_old(struct checkout *checkout, const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	struct tree_node node;

	if (record_find(checkout->store, checkout->record, path, &node, &(struct error){ 0 }) < 0)
		return (struct tree_node){ 0 };
	return node;
}

static void read_old(struct checkout *checkout, const char *dir, const char *name, struct buf *text)
{
	struct tree_node node = find_old(checkout, dir, name);

	buf_truncate(text, 0);
	buf_puts(text, "");
	if (S_ISREG(node.mode) && node.size <= COMPARED_MAX)
		tree_read(checkout->store, &node, text, &(struct error){ 0 });
}

/* The directory that a file such as .git or commondir named; or NULL. The caller frees it. */
static char *follow_old(struct checkout *checkout, const char *dir, const char *name,
			const char *prefix)
{
	AUTO_BUF struct buf text = { 0 };

	read_old(checkout, dir, name, &text);
	buf_truncate(&text, strcspn(text.data, "\r\n"));
	const char *target = text_after(text.data, prefix);
	AUTO_FREE char *path = target && *target ? path_from_relative(dir, target) : NULL;

	return path ? realpath(path, NULL) : NULL;
}

/* The top of the checkout or submodule that held a directory; or NULL. The caller frees it. */
static char *find_old_top(struct checkout *checkout, const char *start)
{
	const struct sandbox *sandbox = checkout->sandbox;
	AUTO_FREE char *dir = xstrdup(start);

	for (; *dir; *strrchr(dir, '/') = '\0')
		if ((sandbox->git_dir && text_equal(dir, sandbox->repository)) ||
		    find_old(checkout, dir, ".git").mode)
			return TAKE(dir);
	return NULL;
}

struct repository {
	char *git_dir, *common;
};

static void repository_release(struct repository *repository)
{
	free(repository->git_dir);
	free(repository->common);
}

static struct repository find_old_repository(struct checkout *checkout, const char *top)
{
	const struct sandbox *sandbox = checkout->sandbox;

	if (sandbox->git_dir && text_equal(top, sandbox->repository))
		return (struct repository){ xstrdup(sandbox->git_dir),
					    xstrdup(sandbox->git_common) };
	char *git_dir = follow_old(checkout, top, ".git", "gitdir: ") ?: path_join(top, ".git");

	return (struct repository){ git_dir, follow_old(checkout, git_dir, "commondir", "") ?:
						     xstrdup(git_dir) };
}

static char *copy_object_id(const char *text)
{
	size_t length = strspn(text, HEX_DIGITS);

	return length == SHA1_LENGTH || length == SHA256_LENGTH ? xstrndup(text, length) : NULL;
}

/* The commit that HEAD was at; NULL if that cannot be told. The caller frees it. */
static char *find_old_head(struct checkout *checkout, const struct repository *repository)
{
	AUTO_BUF struct buf text = { 0 };

	read_old(checkout, repository->git_dir, "HEAD", &text);
	const char *target = text_after(text.data, "ref: ");

	if (!target)
		return copy_object_id(text.data);
	AUTO_FREE char *ref = xstrndup(target, strcspn(target, "\n"));
	AUTO_FREE char *line_end = xasprintf(" %s\n", ref);

	read_old(checkout, repository->common, ref, &text);
	if (text.length > 0)
		return copy_object_id(text.data);
	read_old(checkout, repository->common, "packed-refs", &text);
	const char *found = strstr(text.data, line_end);

	while (found && found > text.data && found[-1] != '\n')
		found--;
	return found ? copy_object_id(found) : NULL;
}

/* Uncommitted work. */

static bool is_blob_id(const char *id, const struct buf *bytes)
{
	AUTO_BUF struct buf object = { 0 };
	char hash[SHA256_DIGEST_STRING_LENGTH];
	size_t length = strspn(id, HEX_DIGITS);

	buf_printf(&object, "blob %zu", bytes->length);
	buf_putc(&object, '\0');
	buf_append(&object, buf_text(bytes), bytes->length);
	(length == SHA1_LENGTH ? SHA1Data : SHA256Data)((const uint8_t *)object.data, object.length,
							hash);
	return strncmp(id, hash, strlen(hash)) == 0;
}

/* Whether a line of `git cat-file --batch-check` names these bytes: as they are, with LF for CRLF,
 * or as a pointer of Git LFS. */
static bool names_bytes(const char *line, const struct buf *bytes)
{
	AUTO_FREE char *id = copy_object_id(line);
	AUTO_BUF struct buf plain = { 0 }, pointer = { 0 };

	if (!id || is_blob_id(id, bytes))
		return id;
	for (size_t i = 0; i < bytes->length; i++)
		if (bytes->data[i] != '\r' || bytes->data[i + 1] != '\n')
			buf_putc(&plain, bytes->data[i]);
	buf_printf(&pointer,
		   "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %zu\n",
		   digest_of(buf_text(bytes), bytes->length).text, bytes->length);
	return is_blob_id(id, &plain) || is_blob_id(id, &pointer);
}

enum { OLD_HEAD, NEW_HEAD, STASH, STASH_UNTRACKED, VERSION_COUNT };

/* Whether git had an object before the run, as far as its loose objects tell. */
static bool is_old_object(struct checkout *checkout, const char *common, const char *line)
{
	AUTO_FREE char *id = copy_object_id(line);
	AUTO_FREE char *path = xasprintf("%s/objects/%.2s/%s", common, id, id + 2);

	return access(path, F_OK) < 0 || find_old(checkout, common, path).mode;
}

static bool is_discarded(struct checkout *checkout, const char *common,
			 const struct tree_change *change,
			 const char *const versions[VERSION_COUNT])
{
	AUTO_BUF struct buf old = { 0 }, new = { 0 };
	struct error ignored;

	/* A large file is taken for committed if git has any version of it. */
	if (MAX(change->old.size, change->new.size) > COMPARED_MAX)
		return strspn(versions[OLD_HEAD], HEX_DIGITS) < SHA1_LENGTH && !change->new.mode;
	if (tree_read(checkout->store, &change->old, &old, &ignored) < 0)
		return false;
	for (int i = 0; i < VERSION_COUNT; i++)
		if (names_bytes(versions[i], &old))
			return false;
	if (!S_ISREG(change->new.mode) ||
	    tree_read(checkout->store, &change->new, &new, &ignored) < 0)
		return true;
	struct line_counts lines = line_diff(&old, &new, 0, NULL);

	/* An edit builds on the work. Reverting it, emptying the file or replacing it does not. */
	if (lines.removed > 0 && names_bytes(versions[NEW_HEAD], &new) &&
	    is_old_object(checkout, common, versions[NEW_HEAD]))
		return true;
	return names_bytes(versions[OLD_HEAD], &new) || new.length == 0 ||
	       (lines.kept == 0 && lines.removed >= REWRITTEN_LINES_MIN);
}

struct suspect {
	const struct tree_change *change;
	const char *top;
};

static void judge_suspects(struct checkout *checkout, const struct suspect *suspects, size_t count,
			   struct strings *paths)
{
	AUTO(repository_release)
	struct repository repository = find_old_repository(checkout, suspects->top);
	AUTO_FREE char *head = find_old_head(checkout, &repository);
	const char *const commits[] = { head ?: "HEAD", "HEAD", "refs/stash", "refs/stash^3" };
	AUTO_BUF struct buf input = { 0 }, out = { 0 };

	for (size_t i = 0; i < count; i++)
		for (int k = 0; k < VERSION_COUNT; k++)
			buf_printf(&input, "%s:%s\n", commits[k],
				   suspects[i].change->path + strlen(suspects->top) + 1);
	if (ask_git(checkout, IN_REPOSITORY(repository.git_dir, "cat-file", "--batch-check"),
		    &input, &out) != 0)
		return;
	char *rest = out.data;

	for (size_t i = 0; i < count; i++) {
		const char *versions[VERSION_COUNT];

		for (int k = 0; k < VERSION_COUNT; k++)
			versions[k] = strsep(&rest, "\n") ?: "";
		if (is_discarded(checkout, repository.common, suspects[i].change, versions))
			strings_add(paths, suspects[i].change->path);
	}
}

void checkout_list_discarded(struct checkout *checkout, const struct tree_changes *changes,
			     struct strings *paths)
{
	AUTO(table_release) struct table kept = { 0 }; /* files that were only moved, or chmod-ed */
	AUTO_STRINGS struct strings identities = { 0 }, tops = { 0 };
	AUTO_FREE char *last_dir = NULL;
	AUTO_FREE struct suspect *suspects = NULL;
	size_t count = 0;

	for (size_t i = 0; i < changes->count; i++) {
		AUTO_FREE char *identity = tree_identity(&changes->items[i].new);

		strings_add(&identities, identity);
		table_put(&kept, identities.items[i], checkout);
	}
	for (size_t i = 0; i < changes->count; i++) {
		const struct tree_change *change = &changes->items[i];
		AUTO_FREE char *identity = tree_identity(&change->old);

		if (!S_ISREG(change->old.mode) || change->old.flags & NODE_LEFT_OUT ||
		    change->old.size == 0 || table_get(&kept, identity) ||
		    strpbrk(change->path, "\r\n") ||
		    record_repository_length(checkout->record, change->path) > 0)
			continue;
		AUTO_FREE char *dir = parent_of(change->path);

		if (!text_equal(dir, last_dir)) {
			AUTO_FREE char *top = find_old_top(checkout, dir);

			strings_add(&tops, top ?: "");
			free(last_dir);
			last_dir = TAKE(dir);
		}
		if (*tops.items[tops.count - 1])
			*PUSH(suspects, count) =
				(struct suspect){ change, tops.items[tops.count - 1] };
	}
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && text_equal(suspects[end].top, suspects[first].top))
			end++;
		judge_suspects(checkout, suspects + first, end - first, paths);
	}
}

/* History. */

/* Appends a line for each commit that the old version of a file of refs named. */
static void list_old_commits(struct checkout *checkout, const char *common, const char *name,
			     struct buf *commits)
{
	AUTO_BUF struct buf text = { 0 };
	bool is_log = text_equal(name, "logs/refs/stash");
	bool is_head = fnmatch("?(worktrees/*/)HEAD", name, FNM_EXTMATCH | FNM_PATHNAME) == 0;

	if (!is_log && !is_head && !text_equal(name, "packed-refs") &&
	    (!text_after(name, "refs/") || text_after(name, "refs/remotes/")))
		return;
	read_old(checkout, common, name, &text);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		AUTO_FREE char *id = copy_object_id(is_log ? (strchr(line, ' ') ?: " ") + 1 : line);

		if (id && !strstr(line, " refs/remotes/"))
			buf_printf(commits, "%s\n", id);
	}
}

/* Whether a repository has lost a commit or an object through these changes. */
static bool has_lost_history(struct checkout *checkout, const char *common,
			     const struct tree_changes *changes)
{
	AUTO_BUF struct buf commits = { 0 }, stashes = { 0 }, out = { 0 };
	bool lost_objects = false;

	for (size_t i = 0; i < changes->count; i++) {
		const struct tree_change *change = &changes->items[i];

		if (!S_ISREG(change->old.mode) || !path_is_within(change->path, common))
			continue;
		const char *name = change->path + strlen(common) + 1;

		lost_objects |= text_after(name, "objects/") != NULL;
		list_old_commits(checkout, common, name, &commits);
	}
	if (lost_objects &&
	    ask_git(checkout, IN_REPOSITORY(common, "rev-list", "--quiet", "--objects", "--all"),
		    NULL, &out) > 0)
		return true;
	if (commits.length == 0)
		return false;
	/* Only the latest stash has a ref. */
	if (ask_git(checkout,
		    IN_REPOSITORY(common, "log", "-g", "--format=^%H", "refs/stash", "--"), NULL,
		    &stashes) == 0)
		buf_puts(&commits, stashes.data);
	int status = ask_git(checkout,
			     IN_REPOSITORY(common, "rev-list", "-1", "--stdin", "--not", "--all"),
			     &commits, &out);

	return status > 0 || out.length > 0;
}

/* Adds each repository that held a path: a submodule's lies in its parent's. Its first `length`
 * bytes are the outermost one. */
static void add_old_repositories(struct checkout *checkout, const char *path, size_t length,
				 struct strings *repositories)
{
	for (const char *end = path + length; end; end = strchr(end + 1, '/')) {
		AUTO_FREE char *dir = xstrndup(path, (size_t)(end - path));

		if (!*end || record_is_object(checkout->record, dir))
			break;
		if (!strings_contain(repositories, dir) && find_old(checkout, dir, "HEAD").mode &&
		    find_old(checkout, dir, "objects").mode)
			strings_add(repositories, dir);
	}
}

bool checkout_lost_history(struct checkout *checkout, const struct tree_changes *changes)
{
	AUTO_STRINGS struct strings repositories = { 0 };

	for (size_t i = 0; i < changes->count; i++) {
		const struct tree_change *change = &changes->items[i];
		size_t length = record_repository_length(checkout->record, change->path);

		if (length == 0 || !change->old.mode || change->old.flags & NODE_GENERATED)
			continue;
		if (S_ISDIR(change->old.mode) && !change->new.mode &&
		    text_equal(basename(change->path), "objects") &&
		    record_is_object(checkout->record, change->path))
			return true;
		add_old_repositories(checkout, change->path, length, &repositories);
	}
	for (size_t i = 0; i < repositories.count; i++)
		if (has_lost_history(checkout, repositories.items[i], changes))
			return true;
	return false;
}
