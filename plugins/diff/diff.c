/* diff: what git says has changed, from a worker that cannot write. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "common/target.h"
#include "proc/child.h"

#define OUTPUT_MAX (16 * MIB)
enum { NEW_FILES_MAX = 200 };

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
/* The same text whatever the user's and the checkout's settings, and none of their diff drivers. */
#define DIFF \
	"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"

static int read_both(const struct child *git, struct buf *out, struct buf *err, struct error *why)
{
	struct pollfd fds[] = { { git->out_fd, POLLIN }, { git->err_fd, POLLIN } };

	while (fds[0].fd >= 0 || fds[1].fd >= 0) {
		poll(fds, COUNT_OF(fds), -1);
		for (size_t i = 0; i < COUNT_OF(fds); i++)
			if (fds[i].revents && io_read_some(fds[i].fd, i ? err : out, why) <= 0)
				fds[i].fd = -1;
		if (out->length + err->length > OUTPUT_MAX)
			return error_set(why, FAULT_BAD_INPUT,
					 "the diff is longer than %zu MiB; give a narrower path",
					 OUTPUT_MAX / MIB);
	}
	return 0;
}

/* Appends git's output. Returns its exit status if that is 0, or 1 without a complaint; else -1. */
static int git(const char *const *words, struct buf *out, struct error *why)
{
	const char *const *always = WORDS("git", "--no-optional-locks", "--literal-pathspecs", "-c",
					  "core.fsmonitor=", "-c", "core.quotePath=false");
	AUTO_STRINGS struct strings argv = { 0 };
	AUTO_BUF struct buf err = { 0 };
	size_t before = out->length;

	while (*always)
		strings_add(&argv, *always++);
	while (*words)
		strings_add(&argv, *words++);
	struct child child = {
		.argv = argv.items, .environment = environ, .out = CHILD_PIPE, .err = CHILD_PIPE
	};

	if (child_start(&child, why) < 0)
		return error_prefix(why, "diff needs git on PATH");
	bool is_whole = read_both(&child, out, &err, why) == 0;
	int status = child_finish(&child, is_whole ? MINUTE_MS : 0);
	bool differs = WIFEXITED(status) && WEXITSTATUS(status) == 1 &&
		       (out->length > before || err.length == 0);

	if (!is_whole)
		return -1;
	if (status == 0 || differs)
		return differs;
	return error_set(why, FAULT_BAD_INPUT, "git %s: %.*s", child_ending(status).text,
			 (int)strcspn(buf_text(&err), "\n"), buf_text(&err));
}

/* Before the first commit, HEAD is the empty tree. */
static int find_base(const char *revision, struct buf *base, struct error *why)
{
	AUTO_FREE char *tree = xasprintf("%s^{tree}", revision);
	int missing = git(WORDS("rev-parse", "--quiet", "--verify", tree), base, why);

	/* In git's own words, this names an absolute path. */
	if (missing < 0 && strstr(why->text, "not a git repository"))
		return error_set(why, FAULT_BAD_INPUT,
				 "the workspace is not a git repository; give `against`");
	if (missing > 0 && text_equal(revision, "HEAD"))
		missing = git(WORDS("hash-object", "-t", "tree", "/dev/null"), base, why);
	if (missing > 0)
		return error_set(why, FAULT_BAD_INPUT, "git knows no revision %.200s", revision);
	buf_truncate(base, strcspn(buf_text(base), "\n"));
	return missing;
}

static int diff_new_files(struct tool *tool, const char *path, struct error *why)
{
	AUTO_BUF struct buf names = { 0 };
	size_t count = 0;

	if (git(WORDS("ls-files", "-z", "--others", "--exclude-standard", "--", path), &names,
		why) < 0)
		return -1;
	for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1) {
		const char *name = names.data + at;
		/* To git, "-" is stdin. */
		const char *const *words = WORDS(DIFF, "--no-index", "--", "/dev/null",
						 text_equal(name, "-") ? "./-" : name);

		if (++count <= NEW_FILES_MAX && git(words, &tool->reply, why) < 0)
			tool_note(tool, "%s is new, and cannot be shown", name);
	}
	if (count > NEW_FILES_MAX)
		tool_note(tool, "%zu more files are new; give a narrower path",
			  count - NEW_FILES_MAX);
	return 0;
}

static int diff_revision(struct tool *tool, const struct place *place, struct error *why)
{
	const char *revision = json_get_string_or(tool->arguments, "revision", "");
	AUTO_BUF struct buf base = { 0 };

	if (revision[0] == '-' || json_has_nul(revision))
		return error_set(why, FAULT_BAD_INPUT, "`revision` must name a commit");
	if (find_base(*revision ? revision : "HEAD", &base, why) < 0 ||
	    git(WORDS(DIFF, "--relative", base.data, "--", place->path), &tool->reply, why) < 0)
		return -1;
	return diff_new_files(tool, place->path, why);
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

static int diff_paths(struct tool *tool, const struct place *newer, struct error *why)
{
	AUTO_PLACE struct place older = { 0 };
	AUTO_BUF struct buf text = { 0 };
	struct stat status;

	if (*json_get_string_or(tool->arguments, "revision", ""))
		return error_set(why, FAULT_BAD_INPUT, "give `against` or `revision`, not both");
	if (place_from_argument(&older, tool, "against", why) < 0)
		return -1;
	const struct place *const both[] = { &older, newer };

	for (size_t i = 0; i < COUNT_OF(both); i++) {
		if (stat(both[i]->path, &status) < 0)
			return place_fail(both[i], R_OK, why);
		if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
			return place_refuse_kind(both[i], &status, why);
	}
	if (git(WORDS(DIFF, "--no-index", "--", older.path, newer->path), &text, why) < 0)
		return -1;
	append_diff(&tool->reply, &text);
	return 0;
}

static int diff(struct tool *tool, struct error *why)
{
	AUTO_PLACE struct place place = { 0 };
	bool has_other = *json_get_string_or(tool->arguments, "against", "");

	if (place_from_call(&place, tool, why) < 0)
		return -1;
	if ((has_other ? diff_paths(tool, &place, why) : diff_revision(tool, &place, why)) < 0) {
		buf_release(&tool->reply);
		return -1;
	}
	if (tool->reply.length == 0 &&
	    faccessat(AT_FDCWD, place.path, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
		return place_fail(&place, R_OK, why);
	if (tool->reply.length == 0)
		tool_note(tool, "no differences");
	return 0;
}

TOOL_PLUGIN(diff);
