/* Puts a copy in the place of the repository. */
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/internal.h"

static char *moved(const char *path, const char *from, const char *to)
{
	return path_is_within(path, from) ? xasprintf("%s%s", to, path + strlen(from)) :
					    xstrdup(path);
}

static void move(char **path, const char *from, const char *to)
{
	AUTO_FREE char *old = *path;

	*path = moved(old, from, to);
}

/* Such as PATH, with a directory of the checkout in it. */
static void move_variable(char **entry, const char *from, const char *to)
{
	AUTO_FREE char *old = *entry;
	AUTO_BUF struct buf new = { 0 };
	char *rest = old;

	buf_puts(&new, strsep(&rest, "="));
	for (char separator = '='; rest; separator = ':') {
		AUTO_FREE char *path = moved(strsep(&rest, ":"), from, to);

		buf_printf(&new, "%c%s", separator, path);
	}
	*entry = buf_detach(&new);
}

static void move_plan(struct sandbox *sandbox, const char *from, const char *to)
{
	for (size_t i = 0; i < sandbox->place_count; i++)
		move(&sandbox->places[i].path, from, to);
	for (size_t i = 0; i < sandbox->controls.count; i++)
		move(&sandbox->controls.items[i], from, to);
	for (size_t i = 0; i < sandbox->run_files.count; i++)
		move(&sandbox->run_files.items[i], from, to);
	for (size_t i = 0; i < sandbox->environment.count; i++)
		move_variable(&sandbox->environment.items[i], from, to);
	move(&sandbox->workspace, from, to);
	move(&sandbox->repository, from, to);
}

int sandbox_redirect(struct sandbox *sandbox, const char *copy, struct error *why)
{
	AUTO_FREE char *original = xstrdup(sandbox->repository);

	/* Of a linked worktree or a submodule, git's directory is not in the copy. */
	for (size_t i = 0; i < sandbox->place_count; i++) {
		struct sandbox_place *place = &sandbox->places[i];

		if (text_equal(place->path, sandbox->git_common) &&
		    !path_is_within(place->path, original) && place->kind <= PLACE_WRITABLE)
			place->kind = MIN(place->kind, PLACE_READABLE);
	}
	if (sandbox->tier == TIER_NAMESPACES) {
		sandbox->stand_in = xstrdup(copy);
		/* By its own path, it would show what --hide covers. */
		place_add(sandbox, copy, PLACE_SECRET);
		return 0;
	}
	sandbox->is_moved = true;
	move_plan(sandbox, original, copy);
	if (sandbox_may_write(sandbox, original))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--writable names a folder that holds %s, so the landlock tier "
				 "cannot keep tools out of that; name a narrower one",
				 original);
	return 0;
}

char *sandbox_locate(const struct sandbox *sandbox, const char *path)
{
	return sandbox->stand_in ? moved(path, sandbox->repository, sandbox->stand_in) :
				   xstrdup(path);
}

char *sandbox_conceal(const struct sandbox *sandbox, const char *text)
{
	AUTO_FREE char *top = path_relative(sandbox->repository, sandbox->workspace);
	AUTO_BUF struct buf out = { 0 };

	for (const char *at; sandbox->is_moved && (at = strstr(text, sandbox->repository));) {
		const char *rest = text_after(at, sandbox->workspace);
		bool is_workspace = rest && strchr("/ \t\r\n'\":,)", *rest);

		buf_append(&out, text, (size_t)(at - text));
		buf_puts(&out, is_workspace ? "." : top);
		text = is_workspace ? rest : at + strlen(sandbox->repository);
	}
	buf_puts(&out, text);
	return buf_detach(&out);
}
