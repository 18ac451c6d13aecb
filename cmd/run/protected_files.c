#include "run/protected_files.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"

/* NULL for what is not a regular file. A restored file has a new inode, so only its bytes count. */
static char *version_of(const char *path)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat status;
	struct error ignored;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read(path, &text, 32 * MIB, &ignored) < 0)
		return NULL;
	return xstrdup(digest_of(buf_text(&text), text.length).text);
}

static bool is_descriptor_or_device(const char *path)
{
	return text_after(path, "/dev/") || text_after(path, "/proc/");
}

void protected_files_list(struct protected_files *files, const struct run_settings *settings,
			  const char *ledger)
{
	AUTO_STRINGS struct strings named = { 0 }, watched = { 0 };
	/* agent-run's paths start at its current directory, but a tool server's at the workspace.
	 */
	AUTO_FREE char *dir = getcwd(NULL, 0);

	if (files->paths.count > 0)
		return;
	run_settings_values(settings, TRAIT_PROTECTED, &named);
	if (ledger)
		strings_add(&named, ledger);
	for (size_t i = 0; i < named.count; i++) {
		AUTO_FREE char *path = path_join(dir ?: ".", named.items[i]);

		if (!is_descriptor_or_device(path))
			strings_add(&files->paths, path);
	}
	run_settings_values(settings, TRAIT_WATCHED, &watched);
	protected_files_watch(files, &watched);
}

void protected_files_watch(struct protected_files *files, const struct strings *paths)
{
	AUTO_FREE char *dir = paths->count > 0 ? getcwd(NULL, 0) : NULL;

	for (size_t i = 0; i < paths->count; i++) {
		AUTO_FREE char *version = version_of(paths->items[i]);
		AUTO_FREE char *path = path_join(dir ?: ".", paths->items[i]);

		if (version && !is_descriptor_or_device(paths->items[i]) &&
		    !strings_contain(&files->watched, path)) {
			strings_add(&files->watched, path);
			strings_add(&files->versions, version);
		}
	}
}

int protected_files_check(const struct protected_files *files, struct error *why)
{
	for (size_t i = 0; i < files->watched.count; i++) {
		AUTO_FREE char *version = version_of(files->watched.items[i]);

		if (!text_equal(version, files->versions.items[i]))
			return error_set(
				why, FAULT_PROTECTED_FILE_CHANGED,
				"%s was changed during the run; check it before it is used again",
				files->watched.items[i]);
	}
	return 0;
}

void protected_files_release(struct protected_files *files)
{
	strings_release(&files->paths);
	strings_release(&files->watched);
	strings_release(&files->versions);
}
