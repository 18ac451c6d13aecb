#include "tools/survey.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

/* A directory with more entries than are read is not listed, as the choice would be arbitrary. */
enum { ENTRIES_READ_MAX = 2000, ENTRIES_LISTED_MAX = 80 };

/* Of the rows of one family, only the first that matches counts. */
static const struct {
	const char *file, *program, *family;
} toolchains[] = {
	{ "GNUmakefile", "make", "make" },
	{ "Makefile", "make", "make" },
	{ "makefile", "make", "make" },
	{ "CMakeLists.txt", "cmake" },
	{ "meson.build", "meson" },
	{ "configure.ac", "autoconf" },
	{ "justfile", "just" },
	{ "MODULE.bazel", "bazel" },
	{ "Cargo.toml", "cargo" },
	{ "go.mod", "go" },
	{ "package.json", "node" },
	{ "pnpm-lock.yaml", "pnpm", "npm" },
	{ "yarn.lock", "yarn", "npm" },
	{ "bun.lock", "bun", "npm" },
	{ "bun.lockb", "bun", "npm" },
	{ "package.json", "npm", "npm" },
	{ "deno.json", "deno" },
	{ ".venv", ".venv/bin/python", "python" },
	{ "venv", "venv/bin/python", "python" },
	{ "pyproject.toml", "python3", "python" },
	{ "setup.py", "python3", "python" },
	{ "requirements.txt", "python3", "python" },
	{ "uv.lock", "uv" },
	{ "poetry.lock", "poetry" },
	{ "pdm.lock", "pdm" },
	{ "Pipfile", "pipenv" },
	{ "tox.ini", "tox" },
	{ "mvnw", "./mvnw", "maven" },
	{ "pom.xml", "mvn", "maven" },
	{ "gradlew", "./gradlew", "gradle" },
	{ "build.gradle", "gradle", "gradle" },
	{ "build.gradle.kts", "gradle", "gradle" },
	{ "build.sbt", "sbt" },
	{ "Gemfile", "bundle" },
	{ "composer.json", "composer" },
	{ "mix.exs", "mix" },
	{ "build.zig", "zig" },
	{ "Package.swift", "swift" },
	{ "global.json", "dotnet" },
	{ "pubspec.yaml", "dart" },
};

static bool is_installed(const char *program)
{
	AUTO_FREE char *dirs = xstrdup(strchr(program, '/') ? "." : getenv("PATH") ?: "");

	for (char *rest = dirs, *dir; (dir = strsep(&rest, ":"));) {
		AUTO_FREE char *path = path_join(*dir ? dir : ".", program);

		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

static void add_toolchains(cJSON *survey)
{
	cJSON *list = json_add_array(survey, "toolchains");
	const char *taken = NULL;

	for (size_t i = 0; i < COUNT_OF(toolchains); i++) {
		if (text_equal(toolchains[i].family, taken) || access(toolchains[i].file, F_OK) < 0)
			continue;
		cJSON *entry = json_add_object(list, NULL);

		json_add_string(entry, "name", toolchains[i].program);
		json_add_bool(entry, "installed", is_installed(toolchains[i].program));
		taken = toolchains[i].family;
	}
}

static void add_branch(cJSON *survey, const char *git_dir)
{
	AUTO_FREE char *path = path_join(git_dir, "HEAD");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
	char head[NAME_MAX + 1] = "";

	if (fd < 0 || read(fd, head, sizeof head - 1) <= 0)
		return;
	const char *branch = text_after(head, "ref: refs/heads/");

	/* With reftable, HEAD holds only a placeholder. */
	if (branch && !text_after(branch, ".invalid"))
		json_add(survey, "branch", json_from_bytes(branch, strcspn(branch, "\r\n")));
}

/* What says most about a project comes first: directories, then files, then those with a dot. */
static int rank(const char *name)
{
	return name[0] == '.' ? 2 : !strchr(name, '/');
}

static int compare_names(const void *first, const void *second)
{
	const char *a = *(char *const *)first, *b = *(char *const *)second;

	return rank(a) - rank(b) ?: strcmp(a, b);
}

static void add_entries(cJSON *survey)
{
	AUTO_STRINGS struct strings names = { 0 };
	DIR *dir = opendir(".");

	if (!dir)
		return;
	for (const struct dirent *entry; names.count <= ENTRIES_READ_MAX && (entry = readdir(dir));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
		    !text_equal(entry->d_name, ".git"))
			strings_addf(&names, "%s%s", entry->d_name,
				     entry->d_type == DT_DIR ? "/" : "");
	closedir(dir);
	if (names.count > ENTRIES_READ_MAX)
		return;
	if (names.count > 0)
		qsort(names.items, names.count, sizeof *names.items, compare_names);
	cJSON *list = json_add_array(survey, "entries");

	for (size_t i = 0; i < MIN(names.count, ENTRIES_LISTED_MAX); i++)
		json_add(list, NULL, json_from_bytes(names.items[i], strlen(names.items[i])));
	if (names.count > ENTRIES_LISTED_MAX)
		json_add_integer(survey, "more", (int64_t)names.count - ENTRIES_LISTED_MAX);
}

cJSON *survey_take(const char *git_dir)
{
	cJSON *survey = cJSON_CreateObject();

	add_entries(survey);
	if (git_dir)
		add_branch(survey, git_dir);
	add_toolchains(survey);
	return survey;
}

static bool is_hidden(const struct sandbox *sandbox, const char *name)
{
	AUTO_FREE char *path = path_join(sandbox->workspace, name);

	*strchrnul(path + strlen(path) - 1, '/') = '\0';
	for (size_t i = 0; i < sandbox->rule_count; i++)
		if (sandbox->rules[i].kind == PATH_RULE_HIDDEN &&
		    text_equal(sandbox->rules[i].path, path))
			return true;
	return false;
}

void survey_drop_hidden(cJSON *survey, const struct sandbox *sandbox)
{
	cJSON *entries = (cJSON *)json_get(survey, "entries");

	for (cJSON *entry = (cJSON *)json_first(entries), *next; entry; entry = next) {
		next = entry->next;
		if (is_hidden(sandbox, json_string(entry)))
			cJSON_Delete(cJSON_DetachItemViaPointer(entries, entry));
	}
}
