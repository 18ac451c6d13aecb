/* Puts a copy in the place of the repository. */
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/placeholder.h"
#include "sandbox/plan.h"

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

/* A variable such as PATH may name directories of the checkout. */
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
	struct strings *lists[] = { &sandbox->controls, &sandbox->run_files, &sandbox->agent_files,
				    &sandbox->protected, &sandbox->lifted };

	/* The copy lacks what is hidden, and parts of the original may yet become readable. */
	for (size_t i = 0; i < sandbox->rule_count; i++)
		if (sandbox->rules[i].kind != PATH_RULE_HIDDEN)
			move(&sandbox->rules[i].path, from, to);
	for (size_t i = 0; i < sandbox->placeholder_count; i++)
		move(&sandbox->placeholders[i].path, from, to);
	for (size_t list = 0; list < COUNT_OF(lists); list++)
		for (size_t i = 0; i < lists[list]->count; i++)
			move(&lists[list]->items[i], from, to);
	for (size_t i = 0; i < sandbox->environment.count; i++)
		move_variable(&sandbox->environment.items[i], from, to);
	move(&sandbox->workspace, from, to);
	move(&sandbox->repository, from, to);
}

int sandbox_redirect(struct sandbox *sandbox, const char *copy, struct error *why)
{
	AUTO_FREE char *original = xstrdup(sandbox->repository);

	/* The git directory of a linked worktree or a submodule is not in the copy, so it becomes
	 * read-only. */
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		struct path_rule *rule = &sandbox->rules[i];

		if (text_equal(rule->path, sandbox->git_common) &&
		    !path_is_within(rule->path, original) && rule->kind <= PATH_RULE_WRITABLE) {
			rule->kind = MIN(rule->kind, PATH_RULE_READABLE);
			sandbox_keep_lfs_out_of_git_dir(sandbox);
		}
	}
	if (sandbox->tier == TIER_NAMESPACES) {
		sandbox->scratch_copy = xstrdup(copy);
		/* The copy is hidden at its own path, or tools could read there what --hide covers.
		 */
		sandbox_add_rule(sandbox, copy, PATH_RULE_SECRET);
		return 0;
	}
	sandbox->is_moved = true;
	sandbox->moved_from = xstrdup(original);
	move_plan(sandbox, original, copy);
	if (sandbox_may_write(sandbox, original))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--writable names a directory that holds %s, so the landlock tier "
				 "cannot keep tools out of that; name a narrower one",
				 original);
	return 0;
}

char *sandbox_locate(const struct sandbox *sandbox, const char *path)
{
	return sandbox->scratch_copy ? moved(path, sandbox->repository, sandbox->scratch_copy) :
				       xstrdup(path);
}

char *sandbox_rewrite_paths(const struct sandbox *sandbox, const char *text)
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
