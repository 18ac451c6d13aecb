#include "common/ripgrep.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/repository.h"
#include "base/text.h"
#include "common/hint.h"
#include "proc/capture.h"

/* rg quotes a bad pattern in its error, which goes to the model. */
enum { PATTERN_MAX = 8000 };
/* For the second search, which only explains an empty reply. */
enum { SKIPPED_LISTED = 5, SKIPPED_MS = 500 };

void ripgrep_release(struct ripgrep *search)
{
	strings_release(&search->flags);
	name_pattern_release(&search->names);
}

const char *ripgrep_pattern(const struct tool *tool, const char *name, struct error *why)
{
	const char *pattern = json_get_string_or(tool->arguments, name, "");

	if (json_has_nul(pattern))
		error_set(why, FAULT_BAD_INPUT, "a pattern cannot hold a NUL character (U+0000)");
	else if (strlen(pattern) > PATTERN_MAX)
		error_set(why, FAULT_BAD_INPUT, "the pattern is longer than %d bytes", PATTERN_MAX);
	else
		return pattern;
	return NULL;
}

/* rg would wait on a FIFO, and is told to keep quiet about what it cannot read. */
static int check_root(const struct target *target, bool *is_dir, struct error *why)
{
	struct stat status;

	*is_dir = stat(target->path, &status) == 0 && S_ISDIR(status.st_mode);
	AUTO_CLOSE int fd = *is_dir ? open(target->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) :
				      target_open(target, &status, why);

	if (fd < 0)
		return *is_dir ? target_fail(target, R_OK, why) : -1;
	return 0;
}

/* One run of ripgrep. */
struct collector {
	const struct tool *tool;
	struct ripgrep *search;
	const char *root, *name; /* how rg starts each path, and how we do */
	bool lists_files;
	int64_t limit;
	struct buf *out;

	int count;
	size_t scanned;	 /* of rg's output: this much of the next record has no end */
	char *file;	 /* the path in the latest record, as rg wrote it */
	struct buf path; /* the same, as we write it */
	bool is_wanted;
	char *unnamed; /* the first file that only `names` left out */
};

static void collector_release(struct collector *collector)
{
	free(collector->file);
	free(collector->unnamed);
	buf_release(&collector->path);
}

static void start_file(struct collector *collector, const char *file)
{
	const char *within = text_after(file, collector->root);
	const char *name = within ? collector->name : "";
	struct buf *path = &collector->path;
	AUTO_FREE char *exact = xasprintf("%s%s", name, within ?: file);

	free(collector->file);
	collector->file = xstrdup(file);
	buf_truncate(path, 0);
	tool_append_text(path, name, strlen(name));
	size_t name_length = path->length;

	tool_append_text(path, within ?: file, strlen(within ?: file));
	collector->is_wanted = name_pattern_matches(&collector->search->names, path->data,
						    path->data + name_length);
	if (!collector->is_wanted && collector->unnamed)
		return;
	/* Without `within`, a newline in a file's name has split the record. */
	if (collector->tool->rules && (!within || target_is_denied(collector->tool, exact)))
		collector->is_wanted = false;
	else if (!collector->is_wanted)
		collector->unnamed = xstrdup(path->data);
}

/* `length` is that of the whole record, in which a NUL ends the path. Returns false once the reply
 * is full. */
static bool collect_record(struct collector *collector, const char *record, size_t length)
{
	const struct ripgrep *search = collector->search;
	size_t path_length = strlen(record);
	/* rg's notice of a binary file has no NUL after the path, and follows that file's matches.
	 */
	const char *notice = !collector->lists_files && path_length == length && collector->file ?
				     text_after(record, collector->file) :
				     NULL;
	AUTO_BUF struct buf line = { 0 };

	if (!notice && !text_equal(record, collector->file))
		start_file(collector, record);
	if (!collector->is_wanted)
		return true;
	if (path_length < length) {
		search->format(search->context, &line, collector->path.data,
			       record + path_length + 1, length - path_length - 1);
	} else {
		buf_puts(&line, collector->path.data);
		tool_append_text(&line, notice ?: "", strlen(notice ?: ""));
	}
	buf_putc(&line, '\n');
	if (collector->count >= collector->limit ||
	    collector->out->length + line.length > TOOL_TEXT_MAX)
		return false;
	buf_append(collector->out, line.data, line.length);
	collector->count++;
	return true;
}

static bool collect_records(void *context, struct buf *out)
{
	struct collector *collector = context;
	char *record = out->data, *limit = out->data + out->length;

	for (char *from = record + collector->scanned, *end;
	     (end = memchr(from, collector->lists_files ? '\0' : '\n', (size_t)(limit - from)));
	     from = record = end + 1) {
		*end = '\0';
		if (!collect_record(collector, record, (size_t)(end - record)))
			return false;
	}
	if (record > out->data)
		buf_drop_front(out, (size_t)(record - out->data));
	collector->scanned = out->length;
	return true;
}

/* rg reads .gitignore only in a repository, unless it is told otherwise. But then it no longer
 * stops at a repository's top, and a .gitignore in the home directory could hide everything. */
static void add_ignore_flags(struct strings *argv, const char *root)
{
	AUTO_FREE char *dir = realpath(root, NULL), *workspace = getcwd(NULL, 0);
	AUTO_FREE char *top = dir ? repository_top(dir, NULL) : NULL;

	if (top)
		return;
	strings_add(argv, "--no-require-git");
	if (text_equal(dir, workspace))
		strings_add(argv, "--no-ignore-parent");
}

/* The bundle's ripgrep is a distribution's build, so the bundle's loader has to start it. */
static void add_program(struct strings *argv)
{
	AUTO_FREE char *loader = path_bundled("ld.so"), *bundled = path_bundled("rg");

	if (loader) {
		strings_add(argv, loader);
		strings_add(argv, "--library-path");
		strings_add(argv, "$ORIGIN");
	}
	strings_add(argv, bundled ?: "rg");
}

/* `more` has further flags, and ends in NULL. */
static int run_ripgrep(struct collector *collector, const char *const *more,
		       struct capture *capture, struct error *why)
{
	static const char *const always[] = {
		"--no-config",		"--no-ignore-global", "--hidden",
		"--glob=!.git",		"--sort=path",	      "--no-messages",
		"--no-ignore-messages", "--color=never",      "--null",
	};
	AUTO_STRINGS struct strings argv = { 0 };

	add_program(&argv);
	for (size_t i = 0; i < COUNT_OF(always); i++)
		strings_add(&argv, always[i]);
	add_ignore_flags(&argv, collector->root);
	strings_add_all(&argv, &collector->search->flags);
	if (collector->lists_files)
		strings_add(&argv, collector->search->list_flag);
	for (; *more; more++)
		strings_add(&argv, *more);
	strings_add(&argv, collector->root);
	struct child rg = {
		.argv = argv.items, .environment = environ, .out = CHILD_PIPE, .err = CHILD_PIPE
	};

	capture->on_output = collect_records;
	capture->context = collector;
	int status = child_run(&rg, capture, why);

	if (status < 0 && errno == ENOENT)
		error_set(why, FAULT_BAD_CONFIG,
			  "ripgrep (rg) is not installed, or not on PATH; "
			  "use find or grep in a command instead");
	return status;
}

/* Searches again with nothing skipped, for a short time. */
static void hint_skipped(const struct collector *first)
{
	static const char *const everything[] = { "--no-ignore", "--binary", "--follow",
						  "--line-buffered", NULL };
	AUTO_BUF struct buf files = { 0 };
	AUTO(collector_release)
	struct collector collector = { first->tool,  first->search,	  first->root,
				       first->name,  .lists_files = true, .limit = SKIPPED_LISTED,
				       .out = &files };
	AUTO_CAPTURE struct capture rg = { .timeout_ms = SKIPPED_MS };
	struct error ignored;
	bool has_looked = !tool_must_be_repeatable() &&
			  run_ripgrep(&collector, everything, &rg, &ignored) == 0;

	if (collector.count > 0)
		tool_hint(first->tool,
			  "these match, but were skipped as ignored, binary or symbolic links; "
			  "give one as `path`, or set `no_ignore` to true:\n%s%s",
			  files.data, rg.ending == CAPTURE_WHOLE ? "" : "and perhaps more");
	else if (has_looked && rg.ending == CAPTURE_WHOLE)
		tool_hint(first->tool, "none of the skipped files here matches either");
	else
		tool_hint(first->tool, "symbolic links are skipped too; to include ignored files, "
				       "set `no_ignore` to true");
}

/* rg exits with 1 when it finds nothing, and with 2 after any trouble, even with one file. */
static int report_ending(struct tool *tool, const struct capture *rg, const char *nothing,
			 struct error *why)
{
	bool had_trouble = WIFEXITED(rg->status) && WEXITSTATUS(rg->status) == 2;

	if (rg->ending == CAPTURE_STOPPED) {
		tool_note(tool, "there is more; narrow the pattern or the path");
		return 0;
	}
	if (!WIFEXITED(rg->status) || WEXITSTATUS(rg->status) > 2 ||
	    (had_trouble && rg->err.length > 0)) {
		buf_append(&tool->reply, rg->err.data, rg->err.length);
		return error_set(why, FAULT_BAD_INPUT, "the search failed: ripgrep %s",
				 child_ending(rg->status).text);
	}
	if (tool->reply.length == 0)
		tool_note(tool, "%s", nothing);
	if (had_trouble)
		tool_note(tool, "some files or folders could not be read, and were left out");
	return 0;
}

static int search_target(struct tool *tool, const struct target *target, struct ripgrep *search,
			 struct error *why)
{
	bool is_dir;
	int64_t limit = INT64_MAX;

	if (check_root(target, &is_dir, why) < 0 || tool_get_count(tool, "limit", &limit, why) < 0)
		return -1;
	/* With "./" before it, no path is taken for a flag or for stdin. */
	AUTO_FREE char *root = xasprintf("%s%s%s", target->path[0] == '/' ? "" : "./", target->path,
					 is_dir && *basename(target->path) ? "/" : "");
	AUTO_FREE char *name = text_equal(target->name, ".") ?
				       xstrdup("") :
				       xasprintf("%s%s", target->name,
						 is_dir && *basename(target->name) ? "/" : "");
	const char *more[] = { json_get_bool(tool->arguments, "no_ignore") ? "--no-ignore" : NULL,
			       NULL };
	AUTO(collector_release)
	struct collector collector = { tool,
				       search,
				       root,
				       name,
				       .lists_files = !search->format,
				       .limit = limit,
				       .out = &tool->reply };
	AUTO_CAPTURE struct capture rg = { 0 };

	if (run_ripgrep(&collector, more, &rg, why) < 0)
		return -1;
	if (search->names.gave_up) {
		buf_truncate(&tool->reply, 0);
		return error_set(why, FAULT_BAD_INPUT,
				 "the pattern is too complex; use fewer * in it");
	}
	if (report_ending(tool, &rg, search->nothing, why) < 0)
		return -1;
	if (collector.count == 0 && collector.unnamed && json_get(tool->arguments, "glob"))
		tool_hint(tool, "`glob` leaves out files that match, such as %s",
			  collector.unnamed);
	else if (collector.count == 0 && is_dir)
		hint_skipped(&collector);
	if (is_dir)
		target_note_rules(tool);
	return collector.count;
}

int ripgrep_run(struct tool *tool, struct ripgrep *search, struct error *why)
{
	AUTO_TARGET struct target target = { 0 };

	return target_from_call(&target, tool, why) < 0 ? -1 :
							  search_target(tool, &target, search, why);
}
