#include "policy/path.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/text.h"

enum { LINKS_MAX = 40 };

struct path_walk {
	struct buf path; /* empty for the root */
	int links;
};

static void drop_last_name(struct buf *path)
{
	const char *slash = strrchr(buf_text(path), '/');

	buf_truncate(path, slash ? (size_t)(slash - path->data) : 0);
}

/* Unlike realpath, this continues through names that do not exist, since a tool may create them. */
static bool walk_path(struct path_walk *walk, const char *name, enum path_links links)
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
		/* A link such as /proc/self/cwd leads elsewhere for the tool than for us. */
		if (++walk->links > LINKS_MAX || path_is_within(walk->path.data, "/proc"))
			return false;
		target[size] = '\0';
		drop_last_name(&walk->path);
		if (!walk_path(walk, target, LINKS_FOLLOWED))
			return false;
	}
	return true;
}

char *path_locate(const struct path_context *context, const char *dir, const char *path,
		  enum path_links links)
{
	struct path_walk walk = { 0 };

	if (!path_is_within(path, &PATH_TEMPORARY[1]) && !text_equal(dir, "/"))
		buf_puts(&walk.path, dir);
	bool arrived = walk_path(&walk, path, context->is_remote ? LINKS_KEPT : links);
	AUTO_FREE char *found = buf_detach(&walk.path);

	return arrived ? xstrdup(*found ? found : "/") : NULL;
}

char *path_expand_home(const struct path_context *context, const char *path)
{
	return path_is_within(path, "~") ? xasprintf("%s%s", context->home, path + 1) :
					   xstrdup(path);
}

static bool names_match(const char *pattern, const char *path, bool or_literal)
{
	return glob_match(pattern, path, or_literal ? GLOB_OR_LITERAL : 0);
}

/* A pattern is a plain directory or file, and then the part that has wildcards. */
static size_t plain_length(const char *pattern)
{
	size_t length = strcspn(pattern, GLOB_WILDCARDS);

	while (pattern[length] && length > 0 && pattern[length - 1] != '/')
		length--;
	return length;
}

static char *locate_plain_part(const struct path_context *context, const char *pattern,
			       enum path_links links)
{
	AUTO_FREE char *plain = xstrndup(pattern, plain_length(pattern));
	AUTO_FREE char *expanded = path_expand_home(context, plain);

	return path_locate(context, context->workspace, expanded, links);
}

static bool covers(const struct path_context *context, const char *path, const char *pattern,
		   enum path_links links, bool is_deny)
{
	AUTO_FREE char *dir = locate_plain_part(context, pattern, links);
	const char *wild = pattern + plain_length(pattern);

	bool and_below = is_deny || !*wild || wild[strlen(wild) - 1] == '/';
	AUTO_FREE char *globs = xasprintf("%s%s", wild, and_below ? "/**" : "");

	return dir && path_is_within(path, dir) && names_match(globs, path + strlen(dir), is_deny);
}

bool path_is_allowed_by(const struct path_context *context, const char *path, const char *pattern)
{
	AUTO_FREE char *dir = locate_plain_part(context, pattern, LINKS_KEPT);
	/* Links in the workspace are not followed, or a checkout could choose what a rule grants.
	 */
	bool is_outside = dir && !path_is_within(dir, context->workspace);

	return covers(context, path, pattern, is_outside ? LINKS_FOLLOWED : LINKS_KEPT, false);
}

bool path_is_denied_by(const struct path_context *context, const char *path, const char *pattern)
{
	const char *slash = strchr(pattern, '/');
	const char *inside =
		path_is_within(path, context->workspace) ? path + strlen(context->workspace) : path;
	AUTO_FREE char *anywhere = xasprintf("**/%s/**", pattern);

	return ((!slash || !slash[1]) && names_match(anywhere, inside, true)) ||
	       covers(context, path, pattern, LINKS_KEPT, true) ||
	       covers(context, path, pattern, LINKS_FOLLOWED, true);
}

/* As in .gitignore's /build, which here would be a directory of the machine's. */
static bool is_meant_from_workspace(const struct path_context *context, const char *pattern)
{
	AUTO_FREE char *top = xstrndup(pattern, 1 + strcspn(pattern + 1, "/"));
	AUTO_FREE char *inside = path_join(context->workspace, top + 1);

	return *pattern == '/' && access(top, F_OK) < 0 &&
	       (access(inside, F_OK) == 0 ||
		(!pattern[strlen(top)] && strpbrk(top, "*?") && strchr(top, '.')));
}

const char *path_pattern_problem(const struct path_context *context, const char *pattern)
{
	AUTO_FREE char *start = locate_plain_part(context, pattern, LINKS_KEPT);
	AUTO_FREE char *wild = xasprintf("/%s/", pattern + plain_length(pattern));
	AUTO_BUF struct buf bare = { 0 }; /* with _ for each escaped character */

	for (const char *at = pattern; *at; at++) {
		if (*at == '\\' && (!at[1] || isalnum((unsigned char)at[1]) || at[1] == '.'))
			return "write / between the names of a path";
		buf_putc(&bare, *at == '\\' ? '_' : *at);
		at += *at == '\\';
	}
	if (bare.length == 0)
		return "the pattern is empty";
	char first = bare.data[0], last = bare.data[bare.length - 1];

	if (strchr("'\"`", first) || strchr("'\"` ", last))
		return "remove the quotes or spaces around the path, or put \\ before them";
	if (strpbrk(bare.data, ",;|"))
		return "a pattern is no list; give one rule for each path, or put \\ before the sign";
	if (strchr("!^:", first) || last == '$' || strstr(bare.data, ":*") ||
	    strstr(bare.data, "://"))
		return "expected a path with * and ** as its wildcards, as in secrets/**";
	if ((first == '~' && !path_is_within(pattern, "~")) ||
	    fnmatch("*$[A-Z{(]*", bare.data + path_is_within(pattern, "$TMPDIR"), 0) == 0)
		return "only a leading ~/ or $TMPDIR/ is expanded; write the path out, "
		       "or put \\ before the sign";
	if (!start || strstr(wild, "/./") || strstr(wild, "/../"))
		return "write the path without . and ..";
	if (is_meant_from_workspace(context, pattern))
		return "a leading / is the root of the machine; start with ./ for the workspace";
	return NULL;
}

char *path_pattern_for(const struct path_context *context, const char *path, const char *given)
{
	AUTO_BUF struct buf base = { 0 }, pattern = { 0 };

	buf_puts(&base, context->workspace);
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
		buf_printf(&pattern, "%s%c", strchr(GLOB_WILDCARDS, *path) ? "\\" : "", *path);
	return buf_detach(&pattern);
}
