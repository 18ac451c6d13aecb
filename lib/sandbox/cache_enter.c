/* Sets the planned caches up. This runs confined, and a step that fails shows in the tool's own
 * error. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "proc/environment.h"
#include "sandbox/cache_seed.h"
#include "sandbox/ecosystem.h"
#include "sandbox/internal.h"

/* The search for a project's manifests goes breadth first, and ends after so many directories. */
enum { SEARCHED_DIRS_MAX = 64 };
static const char unsearched[] = ".* node_modules target vendor venv testdata";

static struct caches *entered;

static void set_variables(const struct template_names *names, const cJSON *variables)
{
	JSON_EACH(variable, variables) {
		const char *name = variable->string;
		AUTO_FREE char *value = ecosystem_expand(names, json_string(variable));

		if (json_member_is(names->ecosystem->facts, "replaces", name))
			unsetenv(name);
		sandbox_offer_variable(name, value);
	}
}

static void make_parent(const char *path)
{
	AUTO_FREE char *dir = xstrndup(path, (size_t)(strrchr(path, '/') - path));

	file_make_dirs(dir, 0700, &(struct error){ 0 });
}

/* A name that ends in a slash is a directory, and "." is the whole. */
static void link_data(const struct ecosystem *ecosystem, const char *names)
{
	AUTO_FREE char *copy = xstrdup(names);
	bool is_whole = text_equal(names, ".");

	if (is_whole ? symlink(ecosystem->data, ecosystem->cache) : mkdir(ecosystem->cache, 0700))
		return;
	mkdir(ecosystem->data, 0700);
	for (char *rest = copy, *name; !is_whole && (name = strsep(&rest, " "));) {
		AUTO_FREE char *target = path_join(ecosystem->data, name);
		AUTO_FREE char *link =
			xasprintf("%s/%.*s", ecosystem->cache, (int)strcspn(name, "/"), name);

		if (symlink(target, link) == 0 && strchr(name, '/'))
			mkdir(target, 0700);
	}
}

static void enter_ecosystem(const struct caches *caches, const struct ecosystem *ecosystem)
{
	const char *links = json_get_string(ecosystem->facts, "links");
	struct template_names names = { caches, ecosystem };

	if (links && !ecosystem->is_in_place)
		link_data(ecosystem, links);
	set_variables(&names, json_get(ecosystem->facts, "variables"));
	if (ecosystem->is_in_place &&
	    !sandbox_may_write(caches->sandbox, ecosystem->user ?: ecosystem->cache))
		set_variables(&names, json_get(ecosystem->facts, "read_only"));
	for (size_t i = 0; i < ecosystem->copy_count; i++) {
		const struct settings_copy *copy = &ecosystem->copies[i];

		make_parent(copy->path);
		AUTO_CLOSE int fd = open(copy->path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

		io_write(fd, copy->text.data, copy->text.length, &(struct error){ 0 });
		names.file = copy->path;
		set_variables(&names, json_get(copy->facts, "variables"));
	}
}

static bool is_listed(const struct ecosystem *ecosystem, const char *list, const char *name)
{
	return environment_is_listed(json_get_string_or(ecosystem->facts, list, ""), name);
}

static void search_dir(struct caches *caches, const char *path, const char *wanted,
		       struct strings *dirs)
{
	DIR *dir = opendir(path);

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		const char *name = entry->d_name;

		if (entry->d_type != DT_DIR && strstr(wanted, name) &&
		    environment_is_listed(wanted, name))
			strings_addf(&caches->project_files, "%s/%s", path, name);
		else if (entry->d_type == DT_DIR && dirs->count < SEARCHED_DIRS_MAX &&
			 !environment_is_listed(unsearched, name))
			strings_addf(dirs, "%s/%s", path, name);
	}
	closedir(dir);
}

static void find_project_files(struct caches *caches)
{
	AUTO_STRINGS struct strings dirs = { 0 };
	AUTO_BUF struct buf wanted = { 0 };

	for (size_t i = 0; i < caches->count; i++)
		buf_printf(&wanted, " %s %s",
			   json_get_string_or(caches->ecosystems[i].facts, "manifests", ""),
			   json_get_string_or(caches->ecosystems[i].facts, "locks", ""));
	strings_add(&dirs, caches->sandbox->workspace);
	if (!text_equal(caches->sandbox->workspace, caches->sandbox->repository))
		strings_add(&dirs, caches->sandbox->repository);
	for (size_t i = 0; i < dirs.count; i++)
		search_dir(caches, dirs.items[i], buf_text(&wanted), &dirs);
}

static void seed(const struct caches *caches, const struct ecosystem *ecosystem,
		 const struct strings *locks)
{
	const cJSON *facts = ecosystem->facts;
	AUTO_FREE char *stamp = xasprintf("%s.seeded", ecosystem->data);

	cache_seed(&(struct cache_seed){ facts, ecosystem->user, ecosystem->data,
					 &ecosystem->downloads, stamp, locks });
	if (!caches->fallback)
		return;
	AUTO_FREE char *other = ecosystem_data_path(caches, caches->fallback, facts);
	AUTO_FREE char *other_stamp = xasprintf("%s-again", stamp);
	AUTO_STRINGS struct strings downloads = { 0 };

	cache_glob(&downloads, other, json_get_string(facts, "downloads"));
	cache_seed(&(struct cache_seed){ facts, other, ecosystem->data, &downloads, other_stamp,
					 locks, .only_adds = true });
}

static void prepare(const struct caches *caches, struct ecosystem *ecosystem)
{
	const struct template_names names = { caches, ecosystem };
	AUTO_STRINGS struct strings locks = { 0 };

	ecosystem->is_prepared = true;
	for (size_t i = 0; i < caches->project_files.count; i++)
		if (is_listed(ecosystem, "locks", basename(caches->project_files.items[i])))
			strings_add(&locks, caches->project_files.items[i]);
	set_variables(&names, json_get(ecosystem->facts, "when_used"));
	/* A tool that is told to stay offline does not say which host it needs. */
	if (sandbox_is_offline(caches->sandbox) && ecosystem->downloads.count > 0) {
		set_variables(&names, json_get(ecosystem->facts, "offline"));
		if (locks.count == 0)
			set_variables(&names, json_get(ecosystem->facts, "offline_unlocked"));
	}
	if (!ecosystem->is_in_place)
		seed(caches, ecosystem, &locks);
}

static void prepare_listed(struct caches *caches, const char *list, const char *name)
{
	for (size_t i = 0; i < caches->count; i++)
		if (!caches->ecosystems[i].is_prepared &&
		    is_listed(&caches->ecosystems[i], list, name))
			prepare(caches, &caches->ecosystems[i]);
}

void caches_enter(struct caches *caches)
{
	struct error ignored;

	if (!caches->sandbox)
		return;
	entered = caches;
	file_make_dirs(caches->home, 0700, &ignored);
	file_make_dirs(caches->data, 0700, &ignored);
	for (size_t i = 0; i < caches->count; i++)
		enter_ecosystem(caches, &caches->ecosystems[i]);
	find_project_files(caches);
	for (size_t i = 0; i < caches->project_files.count; i++)
		prepare_listed(caches, "manifests", basename(caches->project_files.items[i]));
}

void caches_prepare_for(const char *command)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";

	for (const char *at = command; entered && *(at += strcspn(at, letters));) {
		/* In JSON, a word may follow the escape of a newline. */
		at += at > command && at[-1] == '\\';
		AUTO_FREE char *word = xstrndup(at, strspn(at, letters));

		prepare_listed(entered, "commands", word);
		at += strlen(word);
	}
}
