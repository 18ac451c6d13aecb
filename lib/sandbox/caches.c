#include "sandbox/caches.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "proc/environment.h"
#include "sandbox/cache_seed.h"
#include "sandbox/cache_store.h"
#include "sandbox/internal.h"
#include "sandbox/mirrors.h"

EMBED(ecosystems_json, "lib/sandbox/ecosystems.json");

/* The search for a project's manifests goes breadth first, and ends after so many directories. */
enum { SEARCHED_DIRS_MAX = 64 };
static const char unsearched[] = ".* node_modules target vendor venv testdata";

struct settings_copy {
	const cJSON *facts;
	char *path;
	struct buf text;
};

struct ecosystem {
	const cJSON *facts;
	char *user;	    /* NULL if there is no such path, or it is hidden */
	char *data, *cache; /* as in the templates */
	struct settings_copy *copies;
	size_t copy_count;
	bool is_in_place; /* `cache` is the user's */
	bool is_prepared;
	struct strings downloads; /* in `user` */
};

/* What the names in a template stand for. */
struct names {
	const struct caches *caches;
	const struct ecosystem *ecosystem;
	const struct buf *settings;
	const char *file;
};

static struct caches *entered;

static char *expand(const struct names *names, const char *template);

static char *look_up(const struct names *names, const char *name)
{
	const struct caches *caches = names->caches;
	const char *const ours[][2] = { { "home", caches->home },
					{ "data", names->ecosystem->data },
					{ "cache", names->ecosystem->cache },
					{ "file", names->file } };
	const char *value = environment_get(&caches->sandbox->environment, name) ?: getenv(name);
	const char *otherwise = json_get_string(json_get(caches->facts, "defaults"), name);

	for (size_t i = 0; i < COUNT_OF(ours); i++)
		if (text_equal(name, ours[i][0]))
			return xstrdup(ours[i][1]);
	if (name[0] == '=')
		return mirrors_setting(names->settings, name + 1);
	if (value && value[0])
		return xstrndup(value, strcspn(value, ":"));
	return otherwise ? expand(names, otherwise) : NULL;
}

/* NULL if one of the template's names is not set. */
static char *expand(const struct names *names, const char *template)
{
	AUTO_BUF struct buf text = { 0 };

	for (const char *open; (open = strchr(template, '{')); template = strchr(open, '}') + 1) {
		AUTO_FREE char *name = xstrndup(open + 1, strcspn(open + 1, "}"));
		AUTO_FREE char *value = look_up(names, name);

		if (!value)
			return NULL;
		buf_printf(&text, "%.*s%s", (int)(open - template), template, value);
	}
	buf_puts(&text, template);
	return path_with_home(text.data);
}

/* Planning. */

static bool is_offline(const struct sandbox *sandbox)
{
	return !sandbox->network && !sandbox->allows_hosts;
}

/* The real path of something of the user's, or NULL if it is missing or hidden. We are not
 * confined, so the checkout must have no say in where it leads. */
static char *resolve_users(const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *real = access(path, R_OK) == 0 ? realpath(path, NULL) : NULL;

	if (!real || path[0] != '/' || cache_path_is_untrusted(sandbox, path) ||
	    sandbox_hides(sandbox, real) || path_is_within(sandbox->home ?: "/", real))
		return NULL;
	return TAKE(real);
}

/* Cargo also reads the settings of each directory above, and would join the two copies' lists. */
static bool is_found_above(const struct sandbox *sandbox, const cJSON *file, const char *path)
{
	const char *name = json_get_string(file, "found_above");
	const char *end = name ? strstr(path, name) : NULL;
	AUTO_FREE char *dir = end ? xstrndup(path, (size_t)(end - path)) : NULL;

	return dir && path_is_within(sandbox->workspace, dir);
}

/* Appends the whole text to `settings`. A file that --readable names keeps its credentials. */
static bool plan_copy(const struct caches *caches, struct ecosystem *ecosystem, const cJSON *file,
		      const char *path, struct buf *settings)
{
	const struct sandbox *sandbox = caches->sandbox;
	const char *to = json_get_string(file, "to");
	AUTO_FREE char *real = resolve_users(sandbox, path);
	AUTO(mirrors_erase) struct buf text = { 0 };
	struct stat status;

	if (!real || stat(real, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read(real, &text, MIB, &(struct error){ 0 }) < 0)
		return false;
	text_normalise(&text);
	buf_printf(settings, "%s\n", buf_text(&text));
	if (!to || is_found_above(sandbox, file, real))
		return true;
	if (!strings_contain(&sandbox->granted, real))
		mirrors_filter(&text, file);
	*PUSH(ecosystem->copies, ecosystem->copy_count) = (struct settings_copy){
		file,
		xasprintf("%s/%s%s", caches->home, to,
			  strrchr(to, '\0')[-1] == '/' ? basename(path) : ""),
		text
	};
	text = (struct buf){ 0 };
	return true;
}

/* A name with a wildcard stands for each match. Of the others, the first that exists counts. */
static void plan_copies(const struct caches *caches, struct ecosystem *ecosystem, const cJSON *file,
			struct buf *settings)
{
	JSON_EACH(choice, json_get(file, "from")) {
		AUTO_FREE char *path =
			expand(&(struct names){ caches, ecosystem }, json_string(choice));
		AUTO_STRINGS struct strings matches = { 0 };

		if (path && strchr(json_string(choice), '*')) {
			char *pattern = strrchr(path, '/');

			*pattern++ = '\0';
			cache_glob(&matches, path, pattern);
		} else if (path && plan_copy(caches, ecosystem, file, path, settings)) {
			return;
		}
		for (size_t i = 0; i < matches.count; i++)
			plan_copy(caches, ecosystem, file, matches.items[i], settings);
	}
}

static char *find_users_cache(const struct names *names)
{
	JSON_EACH(choice, json_get(names->ecosystem->facts, "user")) {
		AUTO_FREE char *path = expand(names, json_string(choice));

		if (path && path[0] == '/' && !strstr(path, "${"))
			return TAKE(path);
	}
	return NULL;
}

static char *data_path(const struct caches *caches, const char *role, const cJSON *facts)
{
	return json_get_bool(facts, "exclusive") ?
		       xasprintf("%s/%s-%d", role, facts->string, caches->home_number) :
		       path_join(role, facts->string);
}

/* Whether the tool has downloaded anything there: what we have seeded is links. */
static bool has_own_downloads(const char *data, const cJSON *facts)
{
	AUTO_STRINGS struct strings files = { 0 };
	struct stat status;

	cache_glob(&files, data, json_get_string(facts, "archives"));
	for (size_t i = 0; i < files.count; i++)
		if (lstat(files.items[i], &status) == 0 && !S_ISLNK(status.st_mode))
			return true;
	return false;
}

static bool serves_as_it_is(const struct caches *caches, const struct ecosystem *ecosystem)
{
	const char *name = json_get_string(ecosystem->facts, "unpacked");

	if (!name || !ecosystem->user || !is_offline(caches->sandbox))
		return false;
	AUTO_FREE char *unpacked = path_join(ecosystem->user, name);
	AUTO_FREE char *other =
		data_path(caches, caches->fallback ?: caches->data, ecosystem->facts);

	return access(unpacked, F_OK) == 0 &&
	       !has_own_downloads(ecosystem->data, ecosystem->facts) &&
	       !has_own_downloads(other, ecosystem->facts);
}

static void grant_downloads(struct caches *caches, struct ecosystem *ecosystem)
{
	struct strings *paths = &ecosystem->downloads;

	cache_glob(paths, ecosystem->user, json_get_string(ecosystem->facts, "downloads"));
	for (size_t i = 0; i < paths->count; i++) {
		AUTO_FREE char *real = resolve_users(caches->sandbox, paths->items[i]);

		if (real)
			strings_add(&caches->readable, real);
	}
}

static void plan_ecosystem(struct caches *caches, const cJSON *facts)
{
	struct ecosystem *ecosystem = PUSH(caches->ecosystems, caches->count);
	AUTO(mirrors_erase) struct buf settings = { 0 };
	const struct names names = { caches, ecosystem, &settings };

	ecosystem->facts = facts;
	ecosystem->data = data_path(caches, caches->data, facts);
	JSON_EACH(file, json_get(facts, "settings"))
		plan_copies(caches, ecosystem, file, &settings);
	AUTO_FREE char *user = find_users_cache(&names);

	ecosystem->user = user ? resolve_users(caches->sandbox, user) : NULL;
	if (ecosystem->user)
		grant_downloads(caches, ecosystem);
	/* What lies in the checkout needs no grant, and gets none. */
	else if (user && path_is_within(user, caches->sandbox->repository))
		ecosystem->user = xstrdup(user);
	ecosystem->is_in_place =
		user && (sandbox_may_write(caches->sandbox, ecosystem->user ?: user) ||
			 serves_as_it_is(caches, ecosystem));
	ecosystem->cache = ecosystem->is_in_place ?
				   TAKE(user) :
				   expand(&names, json_get_string_or(facts, "cache", "{data}"));
}

/* Nothing may be left in the home: the last process to use it may have had another role. A tool may
 * also have taken its own rights to the data away. */
static bool make_places(const struct caches *caches)
{
	file_remove_tree(caches->home);
	return mkdir(caches->home, 0700) == 0 &&
	       (mkdir(caches->data, 0700) == 0 || chmod(caches->data, 0700) == 0);
}

static void plan_places(struct caches *caches, const struct sandbox_job *job)
{
	const struct sandbox *sandbox = caches->sandbox;
	const char *role = job->cache_use != CACHES_USUAL ? "proof" :
			   job->rights & RIGHT_CHECK	  ? "check" :
							    "model";
	struct cache_scope scope;

	if (cache_scope_open(&scope, sandbox) == 0) {
		AUTO_FREE char *dir = scope.dir;

		caches->lock = scope.lock;
		caches->home_number = scope.home;
		if (job->cache_use != CACHES_USUAL && is_offline(sandbox)) {
			caches->fallback = path_join(dir, "check");
			strings_add(&caches->readable, caches->fallback);
		}
		caches->home = xasprintf("%s/home-%d", dir, scope.home);
		caches->data = path_join(dir, role);
		if (job->cache_use != CACHES_TEMPORARY && make_places(caches)) {
			strings_add(&caches->writable, caches->home);
			strings_add(&caches->writable, caches->data);
			return;
		}
		free(caches->home);
		free(caches->data);
	}
	/* The model's workers share one temporary directory. */
	static unsigned planned;

	caches->home = xasprintf("%s/.cache/home-%u", sandbox_temp_path(sandbox, job), planned++);
	caches->data = xasprintf("%s/.cache/builds", sandbox_temp_path(sandbox, job));
}

void caches_plan(struct caches *caches, const struct sandbox *sandbox,
		 const struct sandbox_job *job)
{
	if (sandbox->tier == TIER_NONE || !job->temp || !(job->rights & RIGHT_EXEC) ||
	    !(job->rights & RIGHT_WRITE) || !(job->rights & (RIGHT_NETWORK | RIGHT_LOOPBACK)))
		return;
	caches->sandbox = sandbox;
	caches->facts = json_parse(ecosystems_json, strlen(ecosystems_json), JSON_STRICT,
				   &(struct error){ 0 });
	plan_places(caches, job);
	JSON_EACH(facts, json_get(caches->facts, "ecosystems"))
		plan_ecosystem(caches, facts);
}

void caches_read_settings(const struct sandbox *sandbox, struct buf *text)
{
	AUTO(caches_release)
	struct caches caches = { .sandbox = sandbox, .home = xstrdup(""), .lock = -1 };
	AUTO_STRINGS struct strings variables = { 0 };

	mirrors_inherit(&variables);
	for (size_t i = 0; i < variables.count; i++)
		buf_printf(text, "%s\n", variables.items[i]);
	caches.facts = json_parse(ecosystems_json, strlen(ecosystems_json), JSON_STRICT,
				  &(struct error){ 0 });
	JSON_EACH(facts, json_get(caches.facts, "ecosystems")) {
		struct ecosystem *ecosystem = PUSH(caches.ecosystems, caches.count);

		JSON_EACH(file, json_get(facts, "settings"))
			plan_copies(&caches, ecosystem, file, text);
	}
}

void caches_release(struct caches *caches)
{
	for (size_t i = 0; i < caches->count; i++) {
		struct ecosystem *ecosystem = &caches->ecosystems[i];

		for (size_t j = 0; j < ecosystem->copy_count; j++) {
			free(ecosystem->copies[j].path);
			buf_release(&ecosystem->copies[j].text);
		}
		free(ecosystem->copies);
		strings_release(&ecosystem->downloads);
		free(ecosystem->user);
		free(ecosystem->data);
		free(ecosystem->cache);
	}
	free(caches->ecosystems);
	free(caches->home);
	free(caches->data);
	free(caches->fallback);
	close_fd(&caches->lock);
	strings_release(&caches->readable);
	strings_release(&caches->writable);
	strings_release(&caches->project_files);
	json_release(&caches->facts);
}

/* Entering. All that follows runs confined. A step that fails shows in the tool's own error. */

static void set_variables(const struct names *names, const cJSON *variables)
{
	JSON_EACH(variable, variables) {
		const char *name = variable->string;
		AUTO_FREE char *value = expand(names, json_string(variable));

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
	struct names names = { caches, ecosystem };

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
	AUTO_FREE char *other = data_path(caches, caches->fallback, facts);
	AUTO_FREE char *other_stamp = xasprintf("%s-again", stamp);
	AUTO_STRINGS struct strings downloads = { 0 };

	cache_glob(&downloads, other, json_get_string(facts, "downloads"));
	cache_seed(&(struct cache_seed){ facts, other, ecosystem->data, &downloads, other_stamp,
					 locks, .only_adds = true });
}

static void prepare(const struct caches *caches, struct ecosystem *ecosystem)
{
	const struct names names = { caches, ecosystem };
	AUTO_STRINGS struct strings locks = { 0 };

	ecosystem->is_prepared = true;
	for (size_t i = 0; i < caches->project_files.count; i++)
		if (is_listed(ecosystem, "locks", basename(caches->project_files.items[i])))
			strings_add(&locks, caches->project_files.items[i]);
	set_variables(&names, json_get(ecosystem->facts, "when_used"));
	/* A tool that is told to stay offline does not say which host it needs. */
	if (is_offline(caches->sandbox) && ecosystem->downloads.count > 0) {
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
