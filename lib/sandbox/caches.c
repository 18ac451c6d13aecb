/* Plans the caches, before the fork. */
#include "sandbox/caches.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/cache_seed.h"
#include "sandbox/cache_store.h"
#include "sandbox/ecosystem.h"
#include "sandbox/internal.h"
#include "sandbox/mirrors.h"

EMBED(ecosystems_json, "lib/sandbox/ecosystems.json");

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
		AUTO_FREE char *path = ecosystem_expand(
			&(struct template_names){ caches, ecosystem }, json_string(choice));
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

static char *find_users_cache(const struct template_names *names)
{
	JSON_EACH(choice, json_get(names->ecosystem->facts, "user")) {
		AUTO_FREE char *path = ecosystem_expand(names, json_string(choice));

		if (path && path[0] == '/' && !strstr(path, "${"))
			return TAKE(path);
	}
	return NULL;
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

	if (!name || !ecosystem->user || !sandbox_is_offline(caches->sandbox))
		return false;
	AUTO_FREE char *unpacked = path_join(ecosystem->user, name);
	AUTO_FREE char *other =
		ecosystem_data_path(caches, caches->fallback ?: caches->data, ecosystem->facts);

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
	const struct template_names names = { caches, ecosystem, &settings };

	ecosystem->facts = facts;
	ecosystem->data = ecosystem_data_path(caches, caches->data, facts);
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
	ecosystem->cache =
		ecosystem->is_in_place ?
			TAKE(user) :
			ecosystem_expand(&names, json_get_string_or(facts, "cache", "{data}"));
}

/* Nothing may be left in the home: the last process to use it may have had another role. A tool may
 * also have taken its own rights to the data away. */
static bool make_places(struct caches *caches)
{
	caches->old_home = xasprintf("%s.old", caches->home);
	/* An old home is still there only after a crash. */
	if (rename(caches->home, caches->old_home) < 0)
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
		if (job->cache_use != CACHES_USUAL && sandbox_is_offline(sandbox)) {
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
	if (caches->old_home)
		file_remove_tree(caches->old_home);
	free(caches->old_home);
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
