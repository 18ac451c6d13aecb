#include "policy/path.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define WILDCARDS "*?[\\"

enum { LINKS_MAX = 40 };

struct walk {
	struct buf path; /* empty for the root */
	int links;
};

static void drop_last_name(struct buf *path)
{
	const char *slash = strrchr(buf_text(path), '/');

	buf_truncate(path, slash ? (size_t)(slash - path->data) : 0);
}

/* Unlike realpath, this goes on through names that do not exist, as a tool that makes them would.
 */
static bool walk_along(struct walk *walk, const char *name, enum path_links links)
{
	if (*name == '/')
		buf_truncate(&walk->path, 0);
	for (size_t length; *(name += strspn(name, "/")); name += length) {
		char target[PATH_MAX];

		length = strcspn(name, "/");
		if (length == 2 && text_after(name, "..")) {
			if (text_equal(walk->path.data, PATH_TEMPORARY))
				return false;
			drop_last_name(&walk->path);
			continue;
		}
		if (length == 1 && *name == '.')
			continue;
		buf_putc(&walk->path, '/');
		buf_append(&walk->path, name, length);
		if (walk->path.length >= PATH_MAX)
			return false;
		if (links == LINKS_KEPT || (links == LINKS_FOLLOWED_BUT_LAST && !name[length]))
			continue;
		ssize_t size = readlink(walk->path.data, target, sizeof target - 1);

		if (size <= 0)
			continue;
		/* What /proc/self leads to depends on who asks. */
		if (++walk->links > LINKS_MAX || path_is_within(walk->path.data, "/proc"))
			return false;
		target[size] = '\0';
		drop_last_name(&walk->path);
		if (!walk_along(walk, target, LINKS_FOLLOWED))
			return false;
	}
	return true;
}

char *path_locate(const struct site *site, const char *dir, const char *path, enum path_links links)
{
	struct walk walk = { 0 };

	if (!path_is_within(path, &PATH_TEMPORARY[1]) && !text_equal(dir, "/"))
		buf_puts(&walk.path, dir);
	bool arrived = walk_along(&walk, path, site->is_remote ? LINKS_KEPT : links);
	AUTO_FREE char *found = buf_detach(&walk.path);

	return arrived ? xstrdup(*found ? found : "/") : NULL;
}

char *path_expand_home(const struct site *site, const char *path)
{
	return path_is_within(path, "~") ? xasprintf("%s%s", site->home, path + 1) : xstrdup(path);
}

static void split_names(struct strings *names, const char *path)
{
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		strings_addf(names, "%.*s", (int)length, path);
	}
}

/* A ** stands for any number of names. Only the latest one is ever tried again. */
static bool names_match(const char *pattern, const char *path)
{
	AUTO_STRINGS struct strings globs = { 0 }, names = { 0 };
	size_t glob = 0, after_stars = 0, retry = 0;

	split_names(&globs, pattern);
	split_names(&names, path);
	for (size_t name = 0; name < names.count || glob < globs.count;) {
		const char *next = glob < globs.count ? globs.items[glob] : NULL;

		if (text_equal(next, "**")) {
			after_stars = ++glob;
			retry = name;
		} else if (next && name < names.count && fnmatch(next, names.items[name], 0) == 0) {
			glob++;
			name++;
		} else if (after_stars && retry < names.count) {
			glob = after_stars;
			name = ++retry;
		} else {
			return false;
		}
	}
	return true;
}

/* A pattern is a plain directory or file, and then the part that has wildcards. */
static size_t plain_length(const char *pattern)
{
	size_t length = strcspn(pattern, WILDCARDS);

	while (pattern[length] && length > 0 && pattern[length - 1] != '/')
		length--;
	return length;
}

static char *locate_plain_part(const struct site *site, const char *pattern, enum path_links links)
{
	AUTO_FREE char *plain = xstrndup(pattern, plain_length(pattern));
	AUTO_FREE char *expanded = path_expand_home(site, plain);

	return path_locate(site, site->workspace, expanded, links);
}

static bool covers(const struct site *site, const char *path, const char *pattern,
		   enum path_links links, bool and_below)
{
	AUTO_FREE char *dir = locate_plain_part(site, pattern, links);
	const char *wild = pattern + plain_length(pattern);

	and_below = and_below || !*wild || wild[strlen(wild) - 1] == '/';
	AUTO_FREE char *globs = xasprintf("%s%s", wild, and_below ? "/**" : "");

	return dir && path_is_within(path, dir) && names_match(globs, path + strlen(dir));
}

bool path_is_allowed_by(const struct site *site, const char *path, const char *pattern)
{
	AUTO_FREE char *dir = locate_plain_part(site, pattern, LINKS_KEPT);
	/* A checkout must not choose, by a link, what a rule grants. */
	bool is_users = dir && !path_is_within(dir, site->workspace);

	return covers(site, path, pattern, is_users ? LINKS_FOLLOWED : LINKS_KEPT, false);
}

bool path_is_denied_by(const struct site *site, const char *path, const char *pattern)
{
	const char *slash = strchr(pattern, '/');
	const char *inside =
		path_is_within(path, site->workspace) ? path + strlen(site->workspace) : path;
	AUTO_FREE char *anywhere = xasprintf("**/%s/**", pattern);

	return ((!slash || !slash[1]) && names_match(anywhere, inside)) ||
	       covers(site, path, pattern, LINKS_KEPT, true) ||
	       covers(site, path, pattern, LINKS_FOLLOWED, true);
}

char *path_pattern_for(const struct site *site, const char *path, const char *given)
{
	AUTO_BUF struct buf base = { 0 }, pattern = { 0 };

	buf_puts(&base, site->workspace);
	while (base.length > 0 && !path_is_within(path, base.data)) {
		drop_last_name(&base);
		buf_puts(&pattern, "../");
	}
	if (pattern.length > 0 && (base.length == 0 || *given == '/')) {
		buf_truncate(&pattern, 0);
		path += path_is_within(path, PATH_TEMPORARY);
	} else {
		path += base.length;
		path += *path == '/';
		if (!*path || strchr("~$ ", *path))
			buf_puts(&pattern, *path ? "./" : ".");
	}
	for (; *path; path++)
		buf_printf(&pattern, "%s%c", strchr(WILDCARDS, *path) ? "\\" : "", *path);
	return buf_detach(&pattern);
}
