#include "tools/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/text.h"
#include "tools/libarchive.h"

#define UNPACKED_MAX (256 * MIB)
enum { ENTRIES_MAX = 10000, PATH_BYTES_MAX = 1024, DEPTH_MAX = 32 };

struct unpacking {
	struct archive *reader;
	const char *dir;
	size_t entries, bytes;
};

static int report_damage(const struct unpacking *job, struct error *why)
{
	return error_set(why, FAULT_BAD_INPUT,
			 "not a directory, or a whole tar or zip archive (%s)",
			 libarchive.error_string(job->reader) ?: "it is damaged");
}

static int refuse_size(struct error *why)
{
	return error_set(why, FAULT_BAD_INPUT,
			 "it unpacks to more than %zu MiB or %d entries; name a directory instead",
			 UNPACKED_MAX / MIB, ENTRIES_MAX);
}

static int check_path(const char *path, struct error *why)
{
	AUTO_FREE char *copy = xstrdup(path);
	bool escapes = path[0] == '/';
	int depth = 0;

	/* Some Windows programs write backslashes. */
	for (char *rest = copy, *name; (name = strsep(&rest, "/\\")); depth++)
		escapes |= text_equal(name, "..");
	if (escapes)
		return error_set(why, FAULT_BAD_INPUT,
				 "its entry %.200s leads out of the archive; pack relative paths",
				 path);
	if (depth > DEPTH_MAX || strlen(path) > PATH_BYTES_MAX)
		return error_set(why, FAULT_BAD_INPUT,
				 "its entry %.200s has more than %d bytes or %d levels", path,
				 PATH_BYTES_MAX, DEPTH_MAX);
	return 0;
}

/* The sizes in headers may lie, so the bytes are counted. */
static int copy_data(struct unpacking *job, int file, struct error *why)
{
	char bytes[64 * KIB];
	la_ssize_t got;

	while ((got = libarchive.read_data(job->reader, bytes, sizeof bytes)) > 0) {
		if ((job->bytes += (size_t)got) > UNPACKED_MAX)
			return refuse_size(why);
		if (interrupt_check(why) < 0 ||
		    (file >= 0 && io_write(file, bytes, (size_t)got, why) < 0))
			return -1;
	}
	return got < 0 ? report_damage(job, why) : 0;
}

static int write_entry(struct unpacking *job, const char *name, mode_t mode, struct error *why)
{
	AUTO_FREE char *path = xasprintf("%s/%s", job->dir, name);
	AUTO_FREE char *parent = xstrndup(path, (size_t)(strrchr(path, '/') - path));

	if (file_make_dirs(S_ISDIR(mode) ? path : parent, 0755, why) < 0)
		return error_set(why, FAULT_BAD_INPUT, "cannot make the directory of %s: %s", name,
				 strerror(errno));
	if (S_ISDIR(mode))
		return 0;
	/* As in tar, of two entries with one name the later counts. */
	unlink(path);
	AUTO_CLOSE int file =
		open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & S_IXUSR ? 0555 : 0444);

	if (file < 0)
		return error_sys(why, FAULT_BAD_INPUT, "cannot make %s", name);
	if (copy_data(job, file, why) < 0)
		return -1;
	/* The copy is trusted from now on, also after a loss of power. */
	return fdatasync(file) < 0 ? error_sys(why, FAULT_WRITE_FAILED, "cannot save %s", name) : 0;
}

static int take_entry(struct unpacking *job, struct archive_entry *entry, struct error *why)
{
	const char *name = libarchive.entry_pathname(entry);
	mode_t mode = libarchive.entry_mode(entry);

	if (!name)
		return report_damage(job, why);
	if (check_path(name, why) < 0)
		return -1;
	if (libarchive.entry_hardlink(entry) || !(S_ISREG(mode) || S_ISDIR(mode)))
		return error_set(why, FAULT_BAD_INPUT,
				 "its entry %.200s is a link or a special file; pack plain files, "
				 "as tar --dereference --hard-dereference does",
				 name);
	if (++job->entries > ENTRIES_MAX || (uint64_t)libarchive.entry_size(entry) > UNPACKED_MAX)
		return refuse_size(why);
	return job->dir ? write_entry(job, name, mode, why) : copy_data(job, -1, why);
}

static int take_entries(struct unpacking *job, const struct buf *archive, struct error *why)
{
	struct archive_entry *entry;
	int status;

	libarchive.read_support_format_tar(job->reader);
	libarchive.read_support_format_zip(job->reader);
	libarchive.read_support_filter_gzip(job->reader);
	libarchive.read_support_filter_bzip2(job->reader);
	libarchive.read_support_filter_xz(job->reader);
	libarchive.read_support_filter_zstd(job->reader);
	if (libarchive.read_open_memory(job->reader, buf_text(archive), archive->length) < 0)
		return report_damage(job, why);
	while ((status = libarchive.read_next_header(job->reader, &entry)) == ARCHIVE_OK ||
	       status == ARCHIVE_WARN)
		if (take_entry(job, entry, why) < 0)
			return -1;
	return status == ARCHIVE_EOF ? 0 : report_damage(job, why);
}

int unpack_archive(const struct buf *archive, const char *dir, struct error *why)
{
	if (libarchive_load(why) < 0)
		return -1;
	/* libarchive turns names into the locale's encoding, and ours is ASCII. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
	struct unpacking job = { .reader = libarchive.read_new(), .dir = dir };
	int status = take_entries(&job, archive, why);

	libarchive.read_free(job.reader);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	return status;
}
