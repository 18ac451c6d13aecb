#include "session/patch.h"

#include "base/text.h"

#define TEXT_MAX ((int64_t)(16 * MIB))

/* The node, or a zero one if a patch cannot hold its kind of file. */
static struct tree_node as_file(const struct tree_node *node)
{
	return S_ISREG(node->mode) || S_ISLNK(node->mode) ? *node : (struct tree_node){ 0 };
}

const char *patch_kind(const struct tree_change *change)
{
	bool was = as_file(&change->old).mode, is = as_file(&change->new).mode;

	return was ? is ? "modify" : "delete" : is ? "create" : NULL;
}

static unsigned git_mode(const struct tree_node *node)
{
	return S_ISLNK(node->mode) ? S_IFLNK : S_IFREG | (node->mode & S_IXUSR ? 0755 : 0644);
}

/* PREFIX/NAME, quoted as in C if it has to be. The caller frees it. */
static char *quote_name(char prefix, const char *name)
{
	AUTO_BUF struct buf quoted = { 0 };

	name += *name == '/';
	for (const unsigned char *at = (const void *)name; *at; at++)
		if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
			buf_printf(&quoted, "\\%03o", *at);
		else
			buf_putc(&quoted, (char)*at);
	const char *quote = text_equal(name, quoted.data) ? "" : "\"";

	return xasprintf("%s%c/%s%s", quote, prefix, buf_text(&quoted), quote);
}

/* Returns 1 for text, 0 for anything else, or -1. */
static int read_text(struct tree_store *store, const struct tree_node *node, struct buf *text,
		     struct error *why)
{
	if (node->flags & NODE_LEFT_OUT || node->size > TEXT_MAX)
		return 0;
	if (tree_read(store, node, text, why) < 0)
		return -1;
	return !memchr(text->data, '\0', text->length);
}

static int append_part(struct tree_store *store, const struct tree_node *old,
		       const struct tree_node *new, const char *name, struct buf *patch,
		       struct line_counts *counts, struct error *why)
{
	AUTO_BUF struct buf before = { 0 }, after = { 0 }, hunks = { 0 };
	AUTO_FREE char *a = quote_name('a', name), *b = quote_name('b', name);
	const char *from = old->mode ? a : "/dev/null", *to = new->mode ? b : "/dev/null";
	const char *tab = strchr(name, ' ') ? "\t" : "";
	int is_text = read_text(store, old, &before, why);

	if (is_text > 0)
		is_text = read_text(store, new, &after, why);
	if (is_text < 0)
		return error_prefix(why, "%s", name);
	if (is_text) {
		struct line_counts lines =
			line_diff(&before, &after, LINE_DIFF_CONTEXT, patch ? &hunks : NULL);

		counts->added += lines.added;
		counts->removed += lines.removed;
	}
	bool same_mode = git_mode(old) == git_mode(new) && old->mode && new->mode;

	if (!patch || (is_text && hunks.length == 0 && same_mode))
		return 0;
	buf_printf(patch, "diff --git %s %s\n", a, b);
	if (!old->mode)
		buf_printf(patch, "new file mode %o\n", git_mode(new));
	else if (!new->mode)
		buf_printf(patch, "deleted file mode %o\n", git_mode(old));
	else if (!same_mode)
		buf_printf(patch, "old mode %o\nnew mode %o\n", git_mode(old), git_mode(new));
	if (!is_text)
		buf_printf(patch, "Binary files %s and %s differ\n", from, to);
	else if (hunks.length > 0)
		buf_printf(patch, "--- %s%s\n+++ %s%s\n%s", from, old->mode ? tab : "", to,
			   new->mode ? tab : "", hunks.data);
	return 0;
}

int patch_append(struct tree_store *store, const struct tree_change *change, const char *name,
		 struct buf *patch, struct line_counts *counts, struct error *why)
{
	const struct tree_node old = as_file(&change->old), new = as_file(&change->new);
	const struct tree_node absent = { 0 };

	*counts = (struct line_counts){ 0 };
	if (!old.mode || !new.mode || S_ISLNK(old.mode) == S_ISLNK(new.mode))
		return append_part(store, &old, &new, name, patch, counts, why);
	if (append_part(store, &old, &absent, name, patch, counts, why) < 0)
		return -1;
	return append_part(store, &absent, &new, name, patch, counts, why);
}
