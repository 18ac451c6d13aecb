#include "tools/bundle.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/lock.h"
#include "base/text.h"
#include "tools/unpack.h"

#define ARCHIVE_MAX (64 * MIB)

/* The unpacked copy is renamed into place only when it is complete, so readers need no lock. */
static int add_to_store(const struct buf *archive, const char *store, const char *copy,
			struct error *why)
{
	AUTO_FREE char *partial = path_join(store, "partial");
	AUTO_CLOSE int lock =
		unpack_archive(archive, NULL, why) < 0 ? -1 : lock_dir(store, NEVER, why);

	if (lock < 0)
		return -1;
	if (access(copy, F_OK) == 0)
		return 0;
	file_remove_tree(partial); /* of a process that was killed */
	int status =
		file_make_dirs(partial, 0755, why) < 0 ? -1 : unpack_archive(archive, partial, why);

	if (status == 0 && rename(partial, copy) < 0)
		status = error_sys(why, FAULT_WRITE_FAILED, "cannot make %s", copy);
	file_remove_tree(partial);
	return status;
}

/* macOS adds __MACOSX, .DS_Store and ._NAME to what it packs. */
static int is_content(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && !text_equal(entry->d_name, "__MACOSX");
}

static char *top_of(const char *copy)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(copy, &entries, is_content, NULL);
	AUTO_FREE char *only = count == 1 ? path_join(copy, entries[0]->d_name) : NULL;
	struct stat status;

	for (int i = 0; i < count; i++)
		free(entries[i]);
	return only && stat(only, &status) == 0 && S_ISDIR(status.st_mode) ? TAKE(only) :
									     xstrdup(copy);
}

char *bundle_unpack(const char *archive, const char *store, struct error *why)
{
	/* Read once, so that what is unpacked is what was hashed. */
	AUTO_BUF struct buf bytes = { 0 };

	if (file_read(archive, &bytes, ARCHIVE_MAX, why) < 0)
		return NULL;
	AUTO_FREE char *copy = path_join(store, digest_of(buf_text(&bytes), bytes.length).text);

	if (access(copy, F_OK) == 0 || add_to_store(&bytes, store, copy, why) == 0)
		return top_of(copy);
	error_prefix(why, "%s", archive);
	return NULL;
}
