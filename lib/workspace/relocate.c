#include "workspace/relocate.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "proc/environment.h"
#include "sandbox/git_config.h"
#include "workspace/git.h"

#define TEXT_MAX (4 * MIB)
#define EDITABLE_FILES "{*.pth,__editable__*.py}"

bool relocate_text(const char *text, const char *from, const char *to, struct buf *out)
{
	bool has_moved = false;

	for (const char *at; (at = strstr(text, from));) {
		const char *end = at + strlen(from);
		bool is_whole = strchr("/ \t\r\n'\":;,)", *end);

		buf_append(out, text, (size_t)(at - text));
		buf_puts(out, is_whole ? to : from);
		has_moved |= is_whole;
		text = end;
	}
	buf_puts(out, text);
	return has_moved;
}

/* Python. */

bool relocate_is_venv_file(const char *path)
{
	const char *name = basename(path);

	return fnmatch("@(pyvenv.cfg|*.pth|*.egg-link|__editable__*.py|direct_url.json)", name,
		       FNM_EXTMATCH) == 0 ||
	       (name - path >= 4 && text_after(name - 4, "bin/"));
}

static int replace_link(const char *path, const char *target, struct error *why)
{
	if (unlink(path) < 0 || symlink(target, path) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot replace %s", path);
	return 0;
}

/* The path has no link before its last name. */
static int rewrite(const char *path, const char *original, const char *copy, struct stat *status,
		   struct error *why)
{
	AUTO_BUF struct buf old = { 0 }, new = { 0 };
	char target[PATH_MAX] = "";

	if (lstat(path, status) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot read %s", path);
	const struct timespec times[] = { status->st_atim, status->st_mtim };

	if (readlink(path, target, sizeof target - 1) > 0)
		buf_puts(&old, target);
	else if ((size_t)status->st_size > TEXT_MAX || file_read(path, &old, TEXT_MAX, why) < 0)
		return 0;
	if (strlen(buf_text(&old)) != old.length ||
	    !relocate_text(buf_text(&old), original, copy, &new))
		return 0;
	if (target[0]) {
		if (replace_link(path, new.data, why) < 0)
			return -1;
	} else {
		/* Not file_replace, whose flush to the disk would be most of the cost. */
		AUTO_CLOSE int fd =
			unlink(path) < 0 ?
				-1 :
				open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		if (fd < 0 || fchmod(fd, status->st_mode & 0777) < 0)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot replace %s", path);
		if (io_write(fd, new.data, new.length, why) < 0)
			return -1;
	}
	utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
	lstat(path, status);
	return 0;
}

int relocate_virtualenvs(struct file_list *files, const char *original, const char *copy,
			 struct error *why)
{
	AUTO_STRINGS struct strings venvs = { 0 };

	/* One at the top would take the project's own bin directory with it. */
	for (size_t i = 0; i < files->count; i++) {
		const char *path = files->files[i].path, *slash = strrchr(path, '/');

		if (text_equal(slash, "/pyvenv.cfg"))
			strings_addf(&venvs, "%.*s", (int)(slash - path), path);
	}
	for (size_t i = 0; venvs.count > 0 && i < files->count; i++) {
		struct listed_file *file = &files->files[i];
		struct stat status;

		if (!path_is_within_any(file->path, &venvs) || !relocate_is_venv_file(file->path))
			continue;
		AUTO_FREE char *path = path_join(copy, file->path);

		if (rewrite(path, original, copy, &status, why) < 0)
			return -1;
		free(file->version);
		file->version = file_version(&status);
	}
	return 0;
}

/* Appends to a search path each directory of the original that an editable install names. A .pth
 * file names it; a finder names the package in it. */
static void add_editable(const char *file, const char *original, const char *copy,
			 struct buf *search_path)
{
	AUTO_BUF struct buf text = { 0 }, moved = { 0 };

	if (file_read(file, &text, MIB, &(struct error){ 0 }) < 0 ||
	    !relocate_text(buf_text(&text), original, copy, &moved))
		return;
	for (const char *at = moved.data; (at = strstr(at, copy)); at++) {
		AUTO_FREE char *dir = xstrndup(at, strcspn(at, "'\r\n"));

		if (at[strlen(dir)] == '\'')
			*strrchr(dir, '/') = '\0';
		buf_printf(search_path, ":%s", dir);
	}
}

void relocate_editable_installs(struct sandbox *moved, const char *original)
{
	const char *given = environment_get(&moved->environment, "PYTHONPATH");
	AUTO_FREE char *dirs =
		xasprintf("%s:%s/.local/bin", environment_get(&moved->environment, "PATH") ?: "",
			  moved->home ?: "");
	AUTO_BUF struct buf search_path = { 0 };

	buf_puts(&search_path, given ?: "");
	for (char *rest = dirs, *dir; (dir = strsep(&rest, ":"));) {
		AUTO_FREE char *pattern =
			xasprintf("%s/../lib/python*/*-packages/" EDITABLE_FILES, dir);
		AUTO(globfree) glob_t found = { 0 };

		if (dir[0] == '/' && !path_is_within(dir, moved->repository))
			glob(pattern, GLOB_BRACE, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++)
			add_editable(found.gl_pathv[i], original, moved->repository, &search_path);
	}
	if (search_path.length > strlen(given ?: ""))
		environment_set(&moved->environment, "PYTHONPATH", search_path.data + !given);
}

/* Git. */

int relocate_git_pointer(const struct sandbox *source, const char *copy, struct error *why)
{
	AUTO_FREE char *path = path_join(copy, ".git");
	struct stat status;

	if (!source->git_dir || lstat(path, &status) < 0 || S_ISDIR(status.st_mode))
		return 0;
	AUTO_BUF struct buf target = { 0 };

	relocate_text(source->git_dir, source->repository, copy, &target);
	if (S_ISLNK(status.st_mode))
		return replace_link(path, target.data, why);
	AUTO_FREE char *line = xasprintf("gitdir: %s\n", target.data);

	return file_replace(path, line, strlen(line), why);
}

/* git prints the scope, a NUL, the key, and perhaps a newline and the value, then a NUL. */
static void append_global_settings(struct buf *file, const struct buf *listing)
{
	const char *end = buf_text(listing) + listing->length;

	for (const char *at = buf_text(listing); at < end && at + strlen(at) < end;) {
		bool is_global = text_equal(at, "global");
		AUTO_FREE char *key = xstrdup(at += strlen(at) + 1);
		char *value = key, *subsection = strsep(&value, "\n");
		char *section = strsep(&subsection, "."), *dot = strrchr(subsection ?: "", '.');

		at += strlen(at) + 1;
		if (!is_global || !subsection || text_after(section, "include"))
			continue;
		if (dot)
			*dot = '\0';
		git_setting_append(file, &(struct git_setting){ section, dot ? dot + 1 : subsection,
								dot ? subsection : "", value });
	}
}

int relocate_git_settings(struct sandbox *moved, const struct sandbox *source, const char *dir,
			  struct error *why)
{
	const struct git_command command = { GIT_WORDS("config", "--list", "--show-scope", "-z") };
	AUTO_CAPTURE struct capture capture = { .timeout_ms = MINUTE_MS, .max = TEXT_MAX };
	AUTO_FREE char *path = path_join(dir, "gitconfig");
	AUTO_BUF struct buf file = { 0 };

	if (!source->git_depends_on_path || !source->git_dir)
		return 0;
	if (git_run(source, &command, &capture, why) < 0)
		return -1;
	/* The tools' git will fail in the same way, and say why. */
	if (git_check(&capture, FAULT_BAD_CONFIG, &(struct error){ 0 }) < 0)
		return 0;
	append_global_settings(&file, &capture.out);
	if (file_replace_private(path, buf_text(&file), file.length, why) < 0)
		return -1;
	sandbox_add_readable(moved, path);
	environment_set(&moved->environment, "GIT_CONFIG_GLOBAL", path);
	return 0;
}
