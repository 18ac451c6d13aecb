#include "tools/changed_files.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/table.h"
#include "base/text.h"
#include "workspace/git.h"

/* Leaves in `capture` the changed paths that git ignores, each with "./" before it, so that git
 * takes none for a pattern, and a NUL after it. If git fails, nothing counts as ignored. */
static int find_ignored(const struct sandbox *sandbox, const struct file_list *changes,
			struct capture *capture, struct error *why)
{
	struct git_command command = { GIT_WORDS("check-ignore", "--no-index", "--stdin", "-z") };
	AUTO_BUF struct buf paths = { 0 };

	for (size_t i = 0; i < changes->count; i++) {
		buf_printf(&paths, "./%s", changes->files[i].path);
		buf_putc(&paths, '\0');
	}
	*capture = (struct capture){ .input = &paths, .timeout_ms = MINUTE_MS };
	int status = git_run(sandbox, &command, capture, why);

	capture->input = NULL;
	return status;
}

/* These are left out even where no git says so. */
static bool is_generated(const char *path)
{
	AUTO_FREE char *rooted = xasprintf("/%s", path);

	return strstr(rooted, "/node_modules/") || strstr(rooted, "/__pycache__/") ||
	       strstr(rooted, "/site-packages/");
}

static cJSON *describe(const struct sandbox *sandbox, const struct file_list *changes,
		       struct error *why)
{
	AUTO_CAPTURE struct capture answer = { 0 };
	AUTO(table_release) struct table ignored = { 0 };

	if (changes->count > 0 && sandbox->git_dir &&
	    find_ignored(sandbox, changes, &answer, why) < 0)
		return NULL;
	for (size_t at = 0; at < answer.out.length; at += strlen(answer.out.data + at) + 1)
		table_put(&ignored, text_after(answer.out.data + at, "./") ?: "", &ignored);
	cJSON *names = cJSON_CreateArray();

	for (const struct listed_file *file = changes->files;
	     file && file < changes->files + changes->count; file++) {
		AUTO_FREE char *full = path_join(sandbox->workspace, file->path);

		if (file->version && !table_get(&ignored, file->path) &&
		    !is_generated(file->path) && !path_is_within_any(full, &sandbox->run_files))
			json_add(names, NULL, json_from_bytes(file->path, strlen(file->path)));
	}
	return names;
}

cJSON *changed_files_take(struct changed_files *files, const struct sandbox *sandbox,
			  struct error *why)
{
	AUTO_FREE char *top = sandbox_locate(sandbox, sandbox->workspace);
	AUTO_FILE_LIST struct file_list before = files->listed, changes = { 0 };

	files->listed = (struct file_list){ .skips_unreadable = true };
	if (file_list_read(&files->listed, top, why) < 0)
		return NULL;
	if (files->has_listed)
		file_list_compare(&before, &files->listed, &(struct strings){ 0 }, &changes);
	files->has_listed = true;
	return describe(sandbox, &changes, why);
}

void changed_files_release(struct changed_files *files)
{
	file_list_release(&files->listed);
}
