#include "tools/reads.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/track.h"

struct tracked_file {
	char *path;
	char *replaced; /* its version when the run set out to replace it, unread; or NULL */
	bool is_settled, is_reported;
};

static int compare_files(const void *a, const void *b)
{
	return strcmp(((const struct tracked_file *)a)->path,
		      ((const struct tracked_file *)b)->path);
}

static void file_free(void *node)
{
	struct tracked_file *file = node;

	free(file->path);
	free(file->replaced);
	free(file);
}

int reads_start(struct reads *reads, struct sandbox *sandbox, struct error *why)
{
	AUTO_CLOSE int log = memfd_create("reads", MFD_CLOEXEC);

	if (log < 0 || fcntl(log, F_SETFL, O_APPEND) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "--track-reads");
	sandbox->tracks_reads = true;
	sandbox->read_log = TAKE_FD(log);
	reads->sandbox = sandbox;
	return 0;
}

void reads_release(struct reads *reads)
{
	if (reads->sandbox)
		close(reads->sandbox->read_log);
	tdestroy(reads->files, file_free);
}

static struct tracked_file *find_file(const struct reads *reads, const char *path)
{
	struct tracked_file **found =
		tfind(&(struct tracked_file){ .path = (char *)path }, &reads->files, compare_files);

	return found ? *found : NULL;
}

static struct tracked_file *add_file(struct reads *reads, const char *path)
{
	struct tracked_file *file = xcalloc(1, sizeof *file);

	file->path = xstrdup(path);
	tsearch(file, &reads->files, compare_files);
	return file;
}

/* git's files and the run's own change in every run. As inputs, they would keep a target stale. */
static bool is_run_state(const struct sandbox *sandbox, const char *path)
{
	if (text_after(path, ".git/") || strstr(path, "/.git/"))
		return true;
	AUTO_FREE char *absolute = path_from_relative(sandbox->workspace, path);

	return path_is_within_any(absolute, &sandbox->run_files);
}

/* Returns the event that a record calls for, if any. */
static cJSON *event_for_record(struct reads *reads, char *record)
{
	char *path = record + 1;
	const char *version = strsep(&path, " ");
	AUTO_FREE char *dir = record[0] == TRACK_LIST ? xasprintf("%s/", path) : NULL;

	path = dir ?: path;
	struct tracked_file *file = find_file(reads, path) ?: add_file(reads, path);

	if (record[0] == TRACK_REPLACE && !file->replaced)
		file->replaced = xstrdup(version);
	if (record[0] == TRACK_REPLACE || file->is_settled)
		return NULL;
	file->is_settled = true;
	/* A file that the run wrote before reading it is no input. If its version is unchanged,
	 * the write failed. */
	if ((file->replaced && !text_equal(file->replaced, version)) ||
	    is_run_state(reads->sandbox, path))
		return NULL;
	file->is_reported = true;
	cJSON *event = event_new_read(*path ? path : ".");

	if (dir)
		json_add_integer(event, "listed_at", strtoll(version, NULL, 10));
	if (record[0] == TRACK_UNSEEN)
		json_add_bool(event, "untracked", true);
	return event;
}

int reads_report(struct reads *reads, struct event_writer *output, const cJSON *id,
		 struct error *why)
{
	struct stat log;

	if (!reads->sandbox)
		return 0;
	if (fstat(reads->sandbox->read_log, &log) < 0)
		return error_sys(why, FAULT_INTERNAL_ERROR, "--track-reads");
	size_t size = (size_t)(log.st_size - reads->offset);
	AUTO_FREE char *records = xmalloc(size + 1);

	if (pread(reads->sandbox->read_log, records, size, reads->offset) != (ssize_t)size)
		return error_sys(why, FAULT_INTERNAL_ERROR, "--track-reads");
	for (char *record = records, *end;
	     (end = memchr(record, '\0', size - (size_t)(record - records))); record = end + 1) {
		reads->offset += end + 1 - record;
		AUTO_JSON cJSON *event = event_for_record(reads, record);

		if (!event)
			continue;
		json_add_copy(event, "id", id);
		if (event_write(output, event, why) < 0)
			return -1;
	}
	return 0;
}

int reads_report_originals(const struct reads *reads, const struct strings *paths,
			   struct event_writer *output, struct error *why)
{
	for (size_t i = 0; reads->sandbox && i < paths->count; i++) {
		AUTO_FREE char *absolute =
			path_from_relative(reads->sandbox->repository, paths->items[i]);
		AUTO_FREE char *path = path_relative(absolute, reads->sandbox->workspace);
		const struct tracked_file *file = find_file(reads, path);
		AUTO_JSON cJSON *event = file && file->is_reported ? NULL : event_new_read(path);

		if (event && event_write(output, event, why) < 0)
			return -1;
	}
	return 0;
}

bool reads_cover(const struct reads *reads, const char *path)
{
	const struct tracked_file *file = find_file(reads, path);

	return file && file->is_settled;
}
