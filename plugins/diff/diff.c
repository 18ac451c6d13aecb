/* diff: what git says has changed, from a worker that cannot write. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "common/target.h"
#include "proc/environment.h"
#include "workspace/git.h"

#define OUTPUT_MAX (16 * MIB)
enum { NEW_FILES_MAX = 200 };

/* The same text whatever the user's and the checkout's settings, and none of their diff drivers. */
#define DIFF \
	"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"

/* Appends git's output. Returns its exit status if that is 0, or 1 without a complaint; else -1.
 * `pathspecs` follow the words, and may be NULL. */
static int git(const char *const *words, const struct strings *pathspecs, struct buf *out,
	       struct error *why)
{
	AUTO_STRINGS struct strings argv = { 0 }, environment = { 0 };
	AUTO_CAPTURE struct capture run = { .max = OUTPUT_MAX };

	environment_inherit(&environment, "*");
	git_add_settings(&environment);
	strings_add(&argv, "git");
	while (*words)
		strings_add(&argv, *words++);
	if (pathspecs)
		strings_add_all(&argv, pathspecs);
	struct child child = { .argv = argv.items,
			       .environment = environment.items,
			       .out = CHILD_PIPE,
			       .err = CHILD_PIPE };

	if (child_run(&child, &run, why) < 0)
		return errno == ENOENT ? error_prefix(why, "diff needs git on PATH") : -1;
	if (run.ending == CAPTURE_TOO_LONG || out->length + run.out.length > OUTPUT_MAX)
		return error_set(why, FAULT_BAD_INPUT,
				 "the diff is longer than %zu MiB; give a narrower path",
				 OUTPUT_MAX / MIB);
	bool differs = WIFEXITED(run.status) && WEXITSTATUS(run.status) == 1 &&
		       (run.out.length > 0 || run.err.length == 0);

	buf_append(out, run.out.data, run.out.length);
	if (run.status == 0 || differs)
		return differs;
	return error_set(why, FAULT_BAD_INPUT, "git %s: %.*s", child_ending(run.status).text,
			 (int)strcspn(run.err.data, "\n"), run.err.data);
}

static bool is_in_repository(void)
{
	AUTO_FREE char *dir = getcwd(NULL, 0);

	for (char *end = dir ? strchr(dir, '\0') : NULL; end; end = strrchr(dir, '/')) {
		*end = '\0';
		AUTO_FREE char *head = path_join(dir, ".git/HEAD");
		AUTO_FREE char *link = path_join(dir, ".git");
		struct stat status;

		if (access(head, F_OK) == 0 ||
		    (stat(link, &status) == 0 && S_ISREG(status.st_mode)))
			return true;
	}
	return false;
}

/* Before the first commit, HEAD is the empty tree. */
static int find_base(const struct tool *tool, const char *revision, struct buf *base,
		     struct error *why)
{
	/* In a subdirectory's tree, files have other paths than those that the deny rules name. */
	AUTO_FREE char *tree = xasprintf("%s%s^{tree}", revision, tool->rules ? "^{commit}" : "");
	int missing = git(GIT_WORDS("rev-parse", "--quiet", "--verify", tree), NULL, base, why);

	/* git's own message for this has an absolute path, which must stay out of requests. */
	if (missing < 0 && !is_in_repository())
		return error_set(why, FAULT_BAD_INPUT,
				 "the workspace is not a git repository; give `against`");
	if (missing > 0 && text_equal(revision, "HEAD"))
		missing = git(GIT_WORDS("hash-object", "-t", "tree", "/dev/null"), NULL, base, why);
	if (missing > 0)
		return error_set(why, FAULT_BAD_INPUT, "git knows no revision %.200s", revision);
	buf_truncate(base, strcspn(buf_text(base), "\n"));
	return missing;
}

static int diff_new_files(struct tool *tool, const struct strings *pathspecs, struct error *why)
{
	AUTO_BUF struct buf names = { 0 };
	size_t count = 0;

	if (git(GIT_WORDS("ls-files", "-z", "--others", "--exclude-standard", "--"), pathspecs,
		&names, why) < 0)
		return -1;
	for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1) {
		const char *name = names.data + at;
		/* To git, "-" is stdin. */
		const char *const *words = GIT_WORDS(DIFF, "--no-index", "--", "/dev/null",
						     text_equal(name, "-") ? "./-" : name);

		if (target_is_denied(tool, name))
			continue;
		if (++count <= NEW_FILES_MAX && git(words, NULL, &tool->reply, why) < 0)
			tool_note(tool, "%s is new, and cannot be shown", name);
	}
	if (count > NEW_FILES_MAX)
		tool_note(tool, "%zu more files are new; give a narrower path",
			  count - NEW_FILES_MAX);
	return 0;
}

static int exclude_denied_files(const struct tool *tool, const char *base,
				struct strings *pathspecs, struct error *why)
{
	AUTO_BUF struct buf names = { 0 };

	if (tool->rules &&
	    git(GIT_WORDS(DIFF, "--relative", "--name-only", "-z", "--no-renames", base, "--"),
		pathspecs, &names, why) < 0)
		return -1;
	for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1)
		if (target_is_denied(tool, names.data + at))
			strings_addf(pathspecs, ":(exclude,literal)%s", names.data + at);
	return 0;
}

static int diff_revision(struct tool *tool, const struct target *target, struct error *why)
{
	const char *revision = json_get_string_or(tool->arguments, "revision", "");
	AUTO_BUF struct buf base = { 0 };
	AUTO_STRINGS struct strings pathspecs = { 0 };

	if (revision[0] == '-' || json_has_nul(revision))
		return error_set(why, FAULT_BAD_INPUT, "`revision` must name a commit");
	strings_addf(&pathspecs, ":(literal)%s", target->path);
	if (find_base(tool, *revision ? revision : "HEAD", &base, why) < 0 ||
	    exclude_denied_files(tool, base.data, &pathspecs, why) < 0 ||
	    git(GIT_WORDS(DIFF, "--relative", base.data, "--"), &pathspecs, &tool->reply, why) < 0)
		return -1;
	return diff_new_files(tool, &pathspecs, why);
}

/* The temporary directory's name may be random, and must stay out of requests. */
static void append_header(struct buf *out, const char *line, const char *end)
{
	const char *dir = getenv("TMPDIR") ?: "/tmp";

	for (const char *at = line; at < end; at++) {
		const char *rest = text_after(at, dir);

		/* git writes " a/PATH" and " b/PATH". */
		if (rest && *rest == '/' && at[-2] == ' ') {
			buf_puts(out, "/$TMPDIR");
			at = rest;
		}
		buf_putc(out, *at);
	}
}

static void append_diff(struct buf *out, const struct buf *diff)
{
	for (size_t at = 0; at < diff->length;) {
		const char *line = diff->data + at;
		const char *newline = memchr(line, '\n', diff->length - at);
		size_t length = newline ? (size_t)(newline + 1 - line) : diff->length - at;

		if (text_after(line, "diff --git ") || text_after(line, "--- a/") ||
		    text_after(line, "+++ b/") || text_after(line, "Binary files "))
			append_header(out, line, line + length);
		else
			buf_append(out, line, length);
		at += length;
	}
}

/* git diff --no-index cannot leave files out, so a directory that holds a denied one is refused. */
static bool holds_denied_file(const struct tool *tool, const struct target *target)
{
	if (!tool->rules)
		return false;
	FTS *tree = fts_open((char *[]){ target->path, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	bool is_denied = !tree;

	for (const FTSENT *entry; !is_denied && (entry = fts_read(tree));) {
		AUTO_FREE char *name =
			xasprintf("%s/%s", target->name, entry->fts_path + strlen(target->path));

		is_denied = target_is_denied(tool, name);
	}
	if (tree)
		fts_close(tree);
	return is_denied;
}

static int diff_paths(struct tool *tool, const struct target *newer, struct error *why)
{
	AUTO_TARGET struct target older = { 0 };
	AUTO_BUF struct buf text = { 0 };
	struct stat status;

	if (*json_get_string_or(tool->arguments, "revision", ""))
		return error_set(why, FAULT_BAD_INPUT, "give `against` or `revision`, not both");
	if (target_from_argument(&older, tool, "against", why) < 0)
		return -1;
	const struct target *const both[] = { &older, newer };

	for (size_t i = 0; i < COUNT_OF(both); i++) {
		if (stat(both[i]->path, &status) < 0)
			return target_fail(both[i], R_OK, why);
		if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
			return target_refuse_kind(both[i], &status, why);
		if (holds_denied_file(tool, both[i]))
			return error_set(
				why, FAULT_BAD_INPUT,
				"a deny rule covers %s or a file in it; compare other paths",
				both[i]->name);
	}
	if (git(GIT_WORDS(DIFF, "--no-index", "--", older.path, newer->path), NULL, &text, why) < 0)
		return -1;
	append_diff(&tool->reply, &text);
	return 0;
}

static int diff(struct tool *tool, struct error *why)
{
	AUTO_TARGET struct target target = { 0 };
	bool has_other = *json_get_string_or(tool->arguments, "against", "");

	if (target_from_call(&target, tool, why) < 0)
		return -1;
	if ((has_other ? diff_paths(tool, &target, why) : diff_revision(tool, &target, why)) < 0) {
		buf_release(&tool->reply);
		return -1;
	}
	if (tool->reply.length == 0 &&
	    faccessat(AT_FDCWD, target.path, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
		return target_fail(&target, R_OK, why);
	if (tool->reply.length == 0)
		tool_note(tool, "no differences");
	if (!has_other)
		target_note_rules(tool);
	return 0;
}

TOOL_PLUGIN(diff);
