#include "config/files.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/repository.h"
#include "base/text.h"

#define CONFIG_MAX MIB

static int load(struct config_file *file, bool required, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat status;

	if (!file->path)
		return 0;
	if (!required && stat(file->path, &status) < 0) {
		/* A home directory that is not ours, as under sudo -u, holds no config of ours. */
		if (errno == ENOENT || errno == ENOTDIR || errno == EACCES)
			return 0;
		return error_sys(why, FAULT_BAD_CONFIG, "%s", file->path);
	}
	if (!required && !S_ISREG(status.st_mode))
		return error_set(why, FAULT_BAD_CONFIG, "%s: not a regular file", file->path);
	if (file_read_text(file->path, &text, CONFIG_MAX, why) < 0)
		return required && access(file->path, F_OK) < 0 ?
			       -1 :
			       error_recast(why, FAULT_BAD_CONFIG);
	if (text_is_blank(text.data))
		return 0;
	file->json = json_parse(text.data, text.length, JSON_STRICT, why);
	if (file->json && !cJSON_IsObject(file->json))
		error_set(why, FAULT_BAD_CONFIG, "expected an object of settings");
	if (cJSON_IsObject(file->json))
		return 0;
	error_prefix(why, "%s", file->path);
	return error_recast(why, FAULT_BAD_CONFIG);
}

static bool has_config(const char *dir)
{
	AUTO_FREE char *path = xasprintf("%s" CHECKOUT_CONFIG, dir);

	return access(path, F_OK) == 0;
}

/* The nearest directory with a config, from the workspace up to its repository's root. Outside a
 * repository only the workspace counts, or anyone could plant a file in /tmp. */
static char *find_checkout(const char *workspace)
{
	AUTO_FREE char *dir = realpath(workspace, NULL);

	if (!dir || has_config(dir))
		return TAKE(dir);
	AUTO_FREE char *home = realpath(getenv("HOME") ?: "", NULL);
	AUTO_FREE char *top = repository_top(dir, home);

	while (top && strlen(dir) > strlen(top)) {
		*strrchr(dir, '/') = '\0';
		if (has_config(dir))
			return TAKE(dir);
	}
	return NULL;
}

char *config_checkout_path(const char *workspace)
{
	AUTO_FREE char *checkout = find_checkout(workspace);

	return checkout ? xasprintf("%s" CHECKOUT_CONFIG, checkout) : NULL;
}

static bool vouches_for(const struct config_file *file, const char *checkout)
{
	JSON_EACH(entry, json_get(file->json, TRUSTED_KEY)) {
		AUTO_FREE char *path = path_with_home(json_string(entry) ?: "");
		AUTO_FREE char *dir = path[0] == '/' ? realpath(path, NULL) : NULL;

		if (dir && checkout && path_is_within(checkout, dir))
			return true;
	}
	return false;
}

int config_files_load(struct config_files *files, const char *named, const char *workspace,
		      struct error *why)
{
	AUTO_FREE char *user_dir = path_user_dir(USER_CONFIG);
	AUTO_FREE char *checkout = find_checkout(workspace);
	struct config_file *user = &files->each[CONFIG_USER], *given = &files->each[CONFIG_NAMED];
	struct config_file *project = &files->each[CONFIG_CHECKOUT];

	user->path = user_dir ? xasprintf("%s/config.json", user_dir) : NULL;
	project->path = checkout ? xasprintf("%s" CHECKOUT_CONFIG, checkout) : NULL;
	given->path = named ? xstrdup(named) : NULL;
	if (load(user, false, why) < 0 || load(given, true, why) < 0)
		return -1;
	if (!(named && project->path && file_is_same(named, project->path)) &&
	    load(project, false, why) < 0)
		return -1;
	user->trusted = given->trusted = true;
	project->trusted = vouches_for(user, checkout) || vouches_for(given, checkout);
	return 0;
}

void config_files_release(struct config_files *files)
{
	for (size_t i = 0; i < CONFIG_FILE_COUNT; i++) {
		free(files->each[i].path);
		json_release(&files->each[i].json);
	}
}
