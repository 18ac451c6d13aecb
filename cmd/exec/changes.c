#include "exec/changes.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/embed.h"
#include "base/path.h"
#include "base/text.h"
#include "exec/file_diff.h"
#include "provider/prices.h"
#include "workspace/snapshot.h"

/* Of the diff in the prompt. It also takes no more bytes than the model's window has tokens, which
 * leaves about two thirds of the window for the work. */
#define DIFF_MAX ((int64_t)(256 * KIB))
#define BINARY_MAX (64 * MIB) /* bytes of binary files that are searched for text */
#define PATHS_MAX (512 * KIB) /* bytes of paths in one command line */
enum { NAMES_MAX = 200 };     /* of omitted files in the prompt */

EMBED(review_task, "cmd/exec/review_task.txt");

struct review {
	const struct review_checkout *checkout;
	struct temp temp;
	struct snapshot snapshot;
	size_t budget;
	struct strings scope;		 /* pathspecs of all that is reviewed */
	struct strings staged, unstaged; /* paths, sorted as git has them */
	struct strings unseen;		 /* paths whose contents the model does not get */
	struct file_diff *files;
	size_t count;
};

/* One comparison: of a commit with the files, or with the index. */
struct comparison {
	const char *commit; /* NULL for the index */
	bool is_cached;
};

static void review_release(struct review *review)
{
	for (size_t i = 0; i < review->count; i++)
		file_diff_release(&review->files[i]);
	free(review->files);
	strings_release(&review->scope);
	strings_release(&review->staged);
	strings_release(&review->unstaged);
	strings_release(&review->unseen);
	temp_remove(&review->temp);
}

/* Everything in the workspace, except hidden paths and untracked secret files. */
static int choose_scope(struct review *review, struct error *why)
{
	const struct sandbox *sandbox = &review->checkout->sandbox;
	AUTO_STRINGS struct strings untracked = { 0 };

	if (snapshot_copy_index(&review->snapshot, &untracked, why) < 0)
		return -1;
	strings_add(&review->scope, ".");
	/* In the sandbox a hidden file would look changed, and its diff would show what it held. */
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];

		if (rule->kind == PATH_RULE_HIDDEN &&
		    path_is_within(rule->path, sandbox->workspace))
			strings_addf(&review->scope, ":(exclude,literal).%s",
				     rule->path + strlen(sandbox->workspace));
	}
	for (size_t i = 0; i < untracked.count; i++) {
		const char *path = untracked.items[i];

		if (secret_is_file(path))
			strings_addf(&review->scope, ":(exclude,literal)%s", path);
		/* git lists an inner repository as a directory, and does not enter it. */
		if (secret_is_file(path) || path[strlen(path) - 1] == '/')
			strings_add(&review->unseen, path);
	}
	return 0;
}

static int run_diff(const struct review *review, struct comparison what, const char *const *options,
		    const struct strings *pathspecs, struct buf *out, struct error *why)
{
	static const char *const always[] = { "-c",
					      "core.bigFileThreshold=8m",
					      "-c",
					      "diff.autoRefreshIndex=true",
					      "diff",
					      "--relative",
					      "--no-ext-diff",
					      "--no-textconv",
					      "--ignore-submodules=none" };
	AUTO_STRINGS struct strings arguments = { 0 };

	for (size_t i = 0; i < COUNT_OF(always); i++)
		strings_add(&arguments, always[i]);
	while (*options)
		strings_add(&arguments, *options++);
	if (what.is_cached)
		strings_add(&arguments, "--cached");
	if (what.commit)
		strings_add(&arguments, what.commit);
	strings_add(&arguments, "--");
	strings_add_all(&arguments, pathspecs);
	return snapshot_git(&review->snapshot, &arguments, out, why);
}

static int compare_paths(const void *first, const void *second)
{
	return strcmp(*(char *const *)first, *(char *const *)second);
}

static int list_paths(const struct review *review, struct comparison what, struct strings *paths,
		      struct error *why)
{
	AUTO_BUF struct buf names = { 0 };

	if (run_diff(review, what, GIT_WORDS("--name-only", "--no-renames", "-z"), &review->scope,
		     &names, why) < 0)
		return -1;
	for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1)
		strings_add(paths, names.data + at);
	if (paths->count > 0)
		qsort(paths->items, paths->count, sizeof *paths->items, compare_paths);
	return 0;
}

static bool is_listed(const struct strings *sorted, const char *path)
{
	return sorted->count > 0 &&
	       bsearch(&path, sorted->items, sorted->count, sizeof path, compare_paths);
}

static int read_diffs(struct review *review, struct comparison what, const char *option,
		      const struct strings *pathspecs, struct error *why)
{
	const char *prefix = what.is_cached ? "STAGED/" : "b/";
	AUTO_BUF struct buf patch = { 0 };

	if (pathspecs->count == 0)
		return 0;
	if (run_diff(review, what,
		     GIT_WORDS(what.is_cached ? "-U3" : "-U5", "--no-renames", option,
			       "--src-prefix=a/", "--dst-prefix", prefix),
		     pathspecs, &patch, why) < 0)
		return -1;
	for (size_t at = 0, length; at < patch.length; at += length) {
		length = snapshot_part_length(&patch, at);
		file_diff_parse(PUSH(review->files, review->count), patch.data + at, length,
				prefix);
	}
	return 0;
}

static size_t file_size(const struct review *review, const char *name)
{
	AUTO_FREE char *path = path_join(review->checkout->sandbox.workspace, name);
	struct stat status;

	return lstat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

/* Adds the diffs of a comparison. Where git has printed no contents, a second diff of the file
 * follows, as text: a name or a NUL does not stop a file from being source. */
static int add_diffs(struct review *review, struct comparison what, const struct strings *pathspecs,
		     struct error *why)
{
	AUTO_STRINGS struct strings again = { 0 };
	size_t first = review->count, text_room = review->budget, binary_room = BINARY_MAX;
	size_t paths_size = 0;

	if (read_diffs(review, what, what.is_cached ? "--no-renames" : "--find-renames", pathspecs,
		       why) < 0)
		return -1;
	for (size_t i = first; i < review->count; i++) {
		struct file_diff *file = &review->files[i];
		bool is_opaque = file->is_binary && file_diff_has_binary_name(file);

		if (file->is_deleted)
			continue;
		if (file->is_submodule)
			strings_add(&review->unseen, file->path);
		if (!file->is_binary && !file_diff_changes_kind(file))
			continue;
		size_t *room = is_opaque ? &binary_room : &text_room;
		size_t cost = file_size(review, file->path) + file->header_length;

		file->is_omitted = cost > *room || paths_size > PATHS_MAX;
		if (!file->is_omitted) {
			*room -= cost;
			paths_size += strlen(file->path) + sizeof ":(literal)" + sizeof(char *);
			strings_addf(&again, ":(literal)%s", file->path);
		}
	}
	return read_diffs(review, what, "--text", &again, why);
}

/* Adds what the index holds for these paths, a command line's worth at a time. */
static int add_staged(struct review *review, const char *commit, const struct strings *paths,
		      struct error *why)
{
	for (size_t i = 0; i < paths->count;) {
		AUTO_STRINGS struct strings pathspecs = { 0 };

		for (size_t size = 0; i < paths->count && size < PATHS_MAX / 4; i++) {
			strings_addf(&pathspecs, ":(literal)%s", paths->items[i]);
			size += strlen(paths->items[i]) + sizeof ":(literal)";
		}
		if (add_diffs(review, (struct comparison){ commit, true }, &pathspecs, why) < 0)
			return -1;
	}
	return 0;
}

/* The working files may differ from what is staged, or undo what is committed. Both can be pushed.
 */
static int add_covered_changes(struct review *review, struct error *why)
{
	AUTO_STRINGS struct strings shown = { 0 }, staged = { 0 }, committed = { 0 };
	bool has_commits = review->unstaged.count > 0 &&
			   !text_equal(review->checkout->base, review->checkout->head);

	if (has_commits &&
	    list_paths(review, (struct comparison){ review->checkout->base }, &shown, why) < 0)
		return -1;
	for (size_t i = 0; i < review->unstaged.count; i++) {
		const char *path = review->unstaged.items[i];

		if (has_commits && !is_listed(&shown, path))
			strings_add(&committed, path);
		else if (is_listed(&review->staged, path))
			strings_add(&staged, path);
	}
	if (add_staged(review, review->checkout->head, &staged, why) < 0)
		return -1;
	return add_staged(review, review->checkout->base, &committed, why);
}

/* --hide follows links, so a change could point a hidden name at the source. */
static int check_links(const struct review *review, struct error *why)
{
	const struct sandbox *sandbox = &review->checkout->sandbox;

	for (size_t i = 0; i < review->count; i++) {
		AUTO_FREE char *link = path_join(sandbox->workspace, review->files[i].path);
		AUTO_FREE char *target = review->files[i].is_link ? realpath(link, NULL) : NULL;

		for (size_t p = 0; target && p < sandbox->rule_count; p++) {
			const struct path_rule *rule = &sandbox->rules[p];

			if (rule->kind == PATH_RULE_HIDDEN && rule->alias &&
			    path_is_within(rule->path, target) &&
			    path_is_within(rule->path, sandbox->workspace))
				return error_set(why, FAULT_BAD_INPUT,
						 "the changed link %s makes --hide cover %s; "
						 "if you mean that, name it",
						 review->files[i].path, rule->path);
		}
	}
	return 0;
}

static int find_changes(struct review *review, struct error *why)
{
	review->snapshot = (struct snapshot){ &review->checkout->sandbox, &review->temp };
	if (temp_make(&review->temp, why) < 0)
		return -1;
	if (choose_scope(review, why) < 0 ||
	    list_paths(review, (struct comparison){ review->checkout->head, true }, &review->staged,
		       why) < 0 ||
	    list_paths(review, (struct comparison){ 0 }, &review->unstaged, why) < 0 ||
	    add_diffs(review, (struct comparison){ review->checkout->base }, &review->scope, why) <
		    0 ||
	    add_covered_changes(review, why) < 0) {
		error_prefix(why, "cannot make the diff");
		return error_recast(why, FAULT_BAD_INPUT);
	}
	return check_links(review, why);
}

static void render(struct review *review)
{
	AUTO_SECRETS struct checkout_secrets *secrets =
		checkout_secrets_new(&review->checkout->sandbox);
	AUTO_BUF struct buf all = { 0 };

	/* Masking everything once decides in one search which values are secret. */
	for (size_t i = 0; i < review->count; i++)
		buf_append(&all, review->files[i].text.data, review->files[i].text.length);
	bool has_secrets = review->count > 0 && checkout_secrets_mask(secrets, &all);

	for (size_t i = 0; i < review->count; i++) {
		const char *path = review->files[i].path;
		/* Committed source is never masked, or a secret file could be made to cover it. */
		bool is_public = !is_listed(&review->staged, path) &&
				 !is_listed(&review->unstaged, path) && !secret_is_file(path);

		file_diff_render(&review->files[i], has_secrets ? secrets : NULL, is_public);
	}
}

static int compare_sizes(const void *first, const void *second)
{
	const struct file_diff *a = *(struct file_diff *const *)first;
	const struct file_diff *b = *(struct file_diff *const *)second;

	if (a->is_deleted != b->is_deleted)
		return a->is_deleted - b->is_deleted;
	if (a->text.length != b->text.length)
		return a->text.length < b->text.length ? -1 : 1;
	return (a > b) - (a < b);
}

static void shorten_if_too_long(struct review *review)
{
	size_t total = 0;

	for (size_t i = 0; i < review->count; i++)
		total += review->files[i].text.length;
	for (size_t i = 0; i < review->count && total > review->budget; i++)
		file_diff_shorten_lockfile(&review->files[i]);
}

/* Gives room to the smallest first, so that a large file pushes no other out. Deleted files come
 * last, and their header is enough. Adds the paths of those that do not fit. */
static void fit(struct review *review, struct strings *omitted)
{
	AUTO_FREE struct file_diff **order = xcalloc(review->count + 1, sizeof(struct file_diff *));
	size_t room = review->budget;

	for (size_t i = 0; i < review->count; i++)
		order[i] = &review->files[i];
	qsort(order, review->count, sizeof(struct file_diff *), compare_sizes);
	for (size_t i = 0; i < review->count; i++) {
		struct file_diff *file = order[i];

		if (file->is_deleted && file->text.length > room / (review->count - i))
			buf_truncate(&file->text, file->header_length);
		file->is_omitted |= file->text.length > room;
		if (file->is_omitted)
			strings_add(omitted, file->path);
		else
			room -= file->text.length;
	}
}

static void append_task(struct buf *task, const struct review *review, size_t omitted)
{
	size_t named = 0;

	buf_printf(task, "%s\n", review_task);
	for (size_t i = 0; i < review->count; i++)
		if (!review->files[i].is_omitted)
			buf_puts(task, review->files[i].text.data);
	if (omitted > 0)
		buf_printf(
			task,
			"\nThere was no room for these files (%zu). Review them too: see git diff "
			"--text %s -- PATH, or read the file if it is untracked.\n",
			omitted, review->checkout->base);
	for (size_t i = 0; i < review->count && named < NAMES_MAX; i++) {
		const char *names = review->files[i].text.data + strlen("diff --git ");

		if (review->files[i].is_omitted) {
			buf_append(task, names, strcspn(names, "\n") + 1);
			named++;
		}
	}
	if (omitted > named)
		buf_printf(task, "For the rest, see git diff --stat %s and git status.\n",
			   review->checkout->base);
}

/* "a, b, c and 4 more". The caller frees it. */
static char *summarise(const struct strings *paths)
{
	AUTO_BUF struct buf text = { 0 };
	size_t shown = MIN(paths->count, (size_t)5);

	for (size_t i = 0; i < shown; i++)
		buf_printf(&text, "%s%.120s", i ? ", " : "", paths->items[i]);
	if (paths->count > shown)
		buf_printf(&text, " and %zu more", paths->count - shown);
	return buf_detach(&text);
}

/* A gate vouches for every change, and nothing can make the model read the files that it lacks. */
static int check_omitted(const struct invocation *call, const struct strings *omitted,
			 struct error *why)
{
	AUTO_FREE char *names = summarise(omitted);

	if (omitted->count == 0)
		return 0;
	if (call->fail_on != SEVERITY_NEVER)
		return error_set(
			why, FAULT_BAD_INPUT,
			"--fail-on cannot pass changes that do not fit in the prompt: %s; "
			"split the change, --hide those files, or use a model with a larger "
			"--context-window",
			names);
	if (call->run.no_tools)
		return error_set(
			why, FAULT_BAD_INPUT,
			"the changes do not fit in the prompt; let the model read the rest, "
			"without --no-tools");
	log_warn("%zu of the changed files did not fit in the prompt; "
		 "the model is told to read them itself",
		 omitted->count);
	return 0;
}

static size_t diff_budget(const struct invocation *call)
{
	const struct run_settings *run = &call->run;
	AUTO_JSON cJSON *facts = run->model ? prices_find(run->model, &run->providers) : NULL;
	int64_t window = run->context_window ?: json_get_integer(facts, "context_window", DIFF_MAX);

	return (size_t)(call->fail_on == SEVERITY_NEVER ? MIN(window, DIFF_MAX) : window);
}

int changes_describe(const struct review_checkout *checkout, const struct invocation *call,
		     struct buf *task, struct error *why)
{
	AUTO(review_release) struct review review = { checkout, .budget = diff_budget(call) };
	AUTO_STRINGS struct strings omitted = { 0 };

	if (find_changes(&review, why) < 0)
		return -1;
	render(&review);
	shorten_if_too_long(&review);
	fit(&review, &omitted);
	if (check_omitted(call, &omitted, why) < 0)
		return -1;
	AUTO_FREE char *unseen = summarise(&review.unseen);

	if (review.unseen.count > 0)
		log_warn("the review does not see into other repositories and untracked secret "
			 "files: %s",
			 unseen);
	append_task(task, &review, omitted.count);
	return review.count > 0;
}
