#include "common/ripgrep.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "proc/capture.h"

/* rg quotes a bad pattern in its error, which goes to the model. */
enum { PATTERN_MAX = 8000 };

const char *ripgrep_pattern(const struct tool *tool, struct error *why)
{
	const char *pattern = json_get_string_or(tool->arguments, "pattern", "");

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

struct collector {
	struct tool *tool;
	const struct ripgrep *search;
	const char *root, *name; /* how rg starts each path, and how we do */
	char *file;		 /* the path in the latest record, as rg wrote it */
	bool is_denied;		 /* whether the deny rules cover that file */
};

/* `length` is that of the whole record, in which a NUL ends the path. */
static bool is_denied(struct collector *collector, const char *record, size_t length)
{
	const char *within = text_after(record, collector->root);
	/* rg's notice of a binary file has no NUL after the path, and follows that file's matches.
	 */
	bool is_notice = collector->search->separator == '\n' && strlen(record) == length;

	if (!collector->tool->rules)
		return false;
	/* A newline in a file's name has split the record, so the file is not known. */
	if (!within)
		return true;
	if (collector->file && (is_notice ? text_after(record, collector->file) != NULL :
					    text_equal(record, collector->file)))
		return collector->is_denied;
	AUTO_FREE char *name = xasprintf("%s%s", collector->name, within);

	free(collector->file);
	collector->file = xstrdup(record);
	collector->is_denied = target_is_denied(collector->tool, name);
	return collector->is_denied;
}

/* Returns false once the reply is full. */
static bool collect_record(struct collector *collector, const char *record, size_t length)
{
	const struct ripgrep *search = collector->search;
	struct buf *reply = &collector->tool->reply;
	const char *within = text_after(record, collector->root);
	const char *name = within ? collector->name : "";
	const char *path_end = strchr(record, '\0'), *end = record + length;
	AUTO_BUF struct buf line = { 0 };

	within = within ?: record;
	tool_append_text(&line, name, strlen(name));
	size_t name_length = line.length;

	tool_append_text(&line, within, strlen(within));
	if (path_end < end) {
		buf_putc(&line, ':');
		tool_append_text(&line, path_end + 1,
				 (size_t)(end - path_end - 1) - (end[-1] == '\r'));
	}
	if ((search->wants &&
	     !search->wants(search->context, line.data, line.data + name_length)) ||
	    is_denied(collector, record, length))
		return true;
	buf_putc(&line, '\n');
	if (reply->length + line.length > TOOL_TEXT_MAX)
		return false;
	buf_append(reply, line.data, line.length);
	return true;
}

static bool collect_records(void *context, struct buf *out)
{
	struct collector *collector = context;
	char *record = out->data, *limit = out->data + out->length;

	for (char *end;
	     (end = memchr(record, collector->search->separator, (size_t)(limit - record)));
	     record = end + 1) {
		*end = '\0';
		if (!collect_record(collector, record, (size_t)(end - record)))
			return false;
	}
	buf_drop_front(out, (size_t)(record - out->data));
	return true;
}

static int run_ripgrep(struct collector *collector, struct capture *capture, struct error *why)
{
	static const char *const always[] = {
		"rg",
		"--no-config",
		"--no-ignore-global",
		"--hidden",
		"--glob=!.git",
		"--sort=path",
		"--no-messages",
		"--no-ignore-messages",
		"--color=never",
		"--null",
	};
	AUTO_STRINGS struct strings argv = { 0 };

	for (size_t i = 0; i < COUNT_OF(always); i++)
		strings_add(&argv, always[i]);
	for (const char *const *flag = collector->search->flags; *flag; flag++)
		strings_add(&argv, *flag);
	strings_add(&argv, collector->root);
	struct child rg = {
		.argv = argv.items, .environment = environ, .out = CHILD_PIPE, .err = CHILD_PIPE
	};
	int status = child_run(&rg, capture, why);

	if (status < 0 && errno == ENOENT)
		error_set(why, FAULT_BAD_CONFIG,
			  "ripgrep (rg) is not installed, or not on PATH; "
			  "use find or grep in a command instead");
	free(collector->file);
	return status;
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

int ripgrep_run(struct tool *tool, const struct target *target, const struct ripgrep *search,
		struct error *why)
{
	bool is_dir;

	if (check_root(target, &is_dir, why) < 0)
		return -1;
	/* With "./" before it, no path is taken for a flag or for stdin. */
	AUTO_FREE char *root = xasprintf("%s%s%s", target->path[0] == '/' ? "" : "./", target->path,
					 is_dir && *basename(target->path) ? "/" : "");
	AUTO_FREE char *name = text_equal(target->name, ".") ?
				       xstrdup("") :
				       xasprintf("%s%s", target->name,
						 is_dir && *basename(target->name) ? "/" : "");
	struct collector collector = { tool, search, root, name };
	AUTO_CAPTURE struct capture rg = { .on_output = collect_records, .context = &collector };

	if (run_ripgrep(&collector, &rg, why) < 0 ||
	    report_ending(tool, &rg, search->nothing, why) < 0)
		return -1;
	if (is_dir)
		target_note_rules(tool);
	return 0;
}
