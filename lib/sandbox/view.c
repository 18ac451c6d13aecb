/* From the path rules of a plan to what one process may do at each path. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/caches.h"
#include "sandbox/internal.h"

int sandbox_open_planned(const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };

	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
}

const struct sandbox_region *sandbox_view_find(const struct sandbox_view *view, const char *path)
{
	for (size_t i = view->count; i-- > 0;)
		if (path_is_within(path, view->regions[i].path))
			return &view->regions[i];
	return NULL;
}

bool sandbox_view_grants_write(const struct sandbox_view *view, const char *path)
{
	for (size_t i = 0; i < view->count; i++)
		if (view->regions[i].access == ACCESS_WRITE &&
		    path_is_within(path, view->regions[i].path))
			return true;
	return false;
}

static struct sandbox_region *add_region(struct sandbox_view *view, const char *path, size_t length,
					 enum sandbox_access access)
{
	AUTO_FREE char *copy = xstrndup(path, length);
	struct sandbox_region *last = view->count ? &view->regions[view->count - 1] : NULL;

	if (!last || !text_equal(last->path, copy)) {
		last = PUSH(view->regions, view->count);
		last->path = TAKE(copy);
	}
	last->access = access;
	return last;
}

/* A tool could replace a protected file by renaming a directory above it. So each such directory
 * becomes a region too, and thus a mount point, which cannot be renamed. */
static void pin_dirs(struct sandbox_view *view, const char *outer, const char *path)
{
	for (const char *end = path + strlen(outer); *end && (end = strchr(end + 1, '/'));)
		add_region(view, path, (size_t)(end - path), ACCESS_WRITE);
}

static enum sandbox_access access_in(enum path_rule_kind kind, enum sandbox_access around,
				     unsigned rights)
{
	bool writes = rights & RIGHT_WRITE;

	if (kind == PATH_RULE_SECRET || kind == PATH_RULE_HIDDEN)
		return ACCESS_NONE;
	if (kind == PATH_RULE_PROTECTED)
		return MIN(around, ACCESS_READ);
	if (writes &&
	    (kind == PATH_RULE_WRITABLE || (kind == PATH_RULE_PRODUCTS && rights & RIGHT_CHECK)))
		return ACCESS_WRITE;
	if (kind == PATH_RULE_SYSTEM || writes || rights & RIGHT_READ)
		return MAX(around, ACCESS_READ);
	return around;
}

static void apply(struct sandbox_view *view, const struct path_rule *rule, unsigned rights)
{
	const struct sandbox_region *outer = sandbox_view_find(view, rule->path);
	enum sandbox_access around = outer ? outer->access : ACCESS_NONE;
	enum sandbox_access access = access_in(rule->kind, around, rights);

	if (access == around || (rule->spares_checks && rights & RIGHT_CHECK))
		return;
	if (around == ACCESS_WRITE)
		pin_dirs(view, outer->path, rule->path);
	struct sandbox_region *region = add_region(view, rule->path, strlen(rule->path), access);

	region->hides_names = rule->kind == PATH_RULE_HIDDEN && !rule->shows_names;
	region->link = rule->link;
}

/* Every run starts a process of our own code, which reads the workspace and looks for programs. It
 * is spared the directories that take longest to grant: /sys holds many mounts, and under Landlock
 * a secret in /etc takes a rule for each of its neighbours. Only with namespaces is /etc needed, to
 * follow a link to a program. */
static bool is_only_for_tools(const struct sandbox *sandbox, const struct path_rule *rule)
{
	return rule->kind == PATH_RULE_SYSTEM &&
	       (text_equal(rule->path, "/sys") || text_equal(rule->path, "/var/lib/dpkg") ||
		(text_equal(rule->path, "/etc") && sandbox->tier == TIER_LANDLOCK));
}

static int compare_rules(const void *first, const void *second)
{
	const struct path_rule *a = first, *b = second;

	return strcmp(a->path, b->path) ?: (int)a->kind - (int)b->kind;
}

struct sandbox_view sandbox_view_make(const struct sandbox *sandbox, const struct sandbox_job *job)
{
	size_t count = sandbox->rule_count;
	const struct caches *caches = job->caches ?: &(struct caches){ 0 };
	AUTO_FREE struct path_rule *rules =
		xcalloc(count + caches->readable.count + caches->writable.count + 2, sizeof *rules);
	struct sandbox_view view = { 0 };

	memcpy(rules, sandbox->rules, count * sizeof *rules);
	if (job->code)
		rules[count++] =
			(struct path_rule){ .path = (char *)job->code, .kind = PATH_RULE_SYSTEM };
	if (job->temp && text_equal(sandbox_temp_path(sandbox, job), job->temp->path))
		rules[count++] =
			(struct path_rule){ .path = job->temp->path, .kind = PATH_RULE_WRITABLE };
	for (size_t i = 0; i < caches->readable.count; i++)
		rules[count++] =
			(struct path_rule){ caches->readable.items[i], .kind = PATH_RULE_READABLE };
	for (size_t i = 0; i < caches->writable.count; i++)
		rules[count++] =
			(struct path_rule){ caches->writable.items[i], .kind = PATH_RULE_WRITABLE };
	qsort(rules, count, sizeof *rules, compare_rules);
	for (size_t i = 0; i < count; i++)
		if (!(job->rights & RIGHT_OWN_CODE) || job->follows_links ||
		    !is_only_for_tools(sandbox, &rules[i]))
			apply(&view, &rules[i], job->rights);
	return view;
}

void sandbox_view_release(struct sandbox_view *view)
{
	for (size_t i = 0; i < view->count; i++)
		free(view->regions[i].path);
	free(view->regions);
}

const char *sandbox_temp_path(const struct sandbox *sandbox, const struct sandbox_job *job)
{
	bool takes_tmp = sandbox->tier == TIER_NAMESPACES;

	if (!job->temp)
		return NULL;
	for (size_t i = 0; i < sandbox->rule_count; i++)
		takes_tmp &= !path_is_within("/tmp", sandbox->rules[i].path);
	return takes_tmp && job->rights & (RIGHT_READ | RIGHT_WRITE) ? TEMP_MOUNT : job->temp->path;
}
