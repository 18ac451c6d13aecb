#include "common/ripgrep.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "proc/child.h"

/* rg quotes a bad pattern on stderr, which is read last and so must fit in its pipe. */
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
static int check_root(const struct place *place, bool *is_dir, struct error *why)
{
	struct stat status;

	*is_dir = stat(place->path, &status) == 0 && S_ISDIR(status.st_mode);
	AUTO_CLOSE int fd = *is_dir ? open(place->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) :
				      place_open(place, &status, why);

	if (fd < 0)
		return *is_dir ? place_fail(place, R_OK, why) : -1;
	return 0;
}

static int start(struct child *rg, const char *const *flags, const char *root, struct error *why)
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
	};
	AUTO_STRINGS struct strings argv = { 0 };

	for (size_t i = 0; i < COUNT_OF(always); i++)
		strings_add(&argv, always[i]);
	while (*flags)
		strings_add(&argv, *flags++);
	strings_add(&argv, root);
	*rg = (struct child){
		.argv = argv.items, .environment = environ, .out = CHILD_PIPE, .err = CHILD_PIPE
	};
	int status = child_start(rg, why);

	rg->argv = NULL;
	if (status < 0 && errno == ENOENT)
		return error_set(why, FAULT_BAD_CONFIG,
				 "ripgrep (rg) is not installed, or not on PATH; "
				 "use find or grep in a command instead");
	return status;
}

struct collector {
	struct buf *reply;
	const struct ripgrep *search;
	const char *root, *name; /* how rg starts each path, and how we do */
	bool is_full;
};

static void collect_record(struct collector *collector, const char *record, size_t length)
{
	const struct ripgrep *search = collector->search;
	const char *within = text_after(record, collector->root);
	const char *name = within ? collector->name : "";
	AUTO_BUF struct buf line = { 0 };

	if (!within)
		within = record;
	if (record + length > within && record[length - 1] == '\r')
		length--;
	tool_append_text(&line, name, strlen(name));
	size_t name_length = line.length;

	tool_append_text(&line, within, length - (size_t)(within - record));
	if (search->wants && !search->wants(search->context, line.data, line.data + name_length))
		return;
	buf_putc(&line, '\n');
	collector->is_full = collector->reply->length + line.length > TOOL_TEXT_MAX;
	if (!collector->is_full)
		buf_append(collector->reply, line.data, line.length);
}

static int collect(struct collector *collector, int fd, struct error *why)
{
	AUTO_BUF struct buf pending = { 0 };
	ssize_t got = 0;

	while (!collector->is_full && (got = io_read_some(fd, &pending, why)) > 0) {
		size_t done = 0;
		char *end;

		while (!collector->is_full &&
		       (end = memchr(pending.data + done, collector->search->separator,
				     pending.length - done))) {
			size_t length = (size_t)(end - pending.data) - done;

			*end = '\0';
			collect_record(collector, pending.data + done, length);
			done += length + 1;
		}
		buf_drop_front(&pending, done);
	}
	return got < 0 ? -1 : 0;
}

/* rg exits with 1 when it finds nothing, and with 2 after any trouble, even with one file. */
static int conclude(struct tool *tool, struct child *rg, const char *nothing, struct error *why)
{
	AUTO_BUF struct buf complaint = { 0 };
	int got = io_read_all(rg->err_fd, &complaint, MIB, why);
	int status = child_finish(rg, 5 * SECOND_MS);
	bool had_trouble = WIFEXITED(status) && WEXITSTATUS(status) == 2;

	if (got < 0)
		return -1;
	if (!WIFEXITED(status) || WEXITSTATUS(status) > 2 ||
	    (had_trouble && complaint.length > 0)) {
		buf_append(&tool->reply, buf_text(&complaint), complaint.length);
		return error_set(why, FAULT_BAD_INPUT, "the search failed: ripgrep %s",
				 child_ending(status).text);
	}
	if (tool->reply.length == 0)
		tool_note(tool, "%s", nothing);
	if (had_trouble)
		tool_note(tool, "some files or folders could not be read, and were left out");
	return 0;
}

int ripgrep_run(struct tool *tool, const struct place *place, const struct ripgrep *search,
		struct error *why)
{
	bool is_dir;
	struct child rg;

	if (check_root(place, &is_dir, why) < 0)
		return -1;
	/* With "./" before it, no path is taken for a flag or for stdin. */
	AUTO_FREE char *root = xasprintf("%s%s%s", place->path[0] == '/' ? "" : "./", place->path,
					 is_dir && *basename(place->path) ? "/" : "");
	AUTO_FREE char *name =
		text_equal(place->name, ".") ?
			xstrdup("") :
			xasprintf("%s%s", place->name, is_dir && *basename(place->name) ? "/" : "");
	struct collector collector = { &tool->reply, search, root, name };

	if (start(&rg, search->flags, root, why) < 0)
		return -1;
	int status = collect(&collector, rg.out_fd, why);

	if (status == 0 && !collector.is_full)
		return conclude(tool, &rg, search->nothing, why);
	child_finish(&rg, 0);
	if (collector.is_full)
		tool_note(tool, "there is more; narrow the pattern or the path");
	return status;
}
