#include "render/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/text.h"

EMBED(comparison, "cmd/render/listing.mk");

/* Writes a variable's value that equals what agentpipe_escape in listing.mk makes of the name.
 * White space other than a space splits the name into several words, there as here. */
static void append_name(struct buf *out, const char *name)
{
	static const char special[] = "\\ %$#";
	static const char *const escapes[] = { "\\b", "\\s", "\\p", "$$", "\\#" };

	buf_puts(out, " \\\n\t");
	for (const char *at = name; *at; at++) {
		const char *found = strchr(special, *at);

		if (found)
			buf_puts(out, escapes[found - special]);
		else if (strchr("\t\n\v\f\r", *at))
			buf_putc(out, ' ');
		else
			buf_putc(out, *at);
	}
}

/* $(wildcard) keeps the "././", by which listing.mk finds the start of each name. */
static void append_pattern(struct buf *out, const char *prefix, const char *wildcard)
{
	buf_printf(out, " \\\n\t%s././", *prefix == '/' ? "/" : "");
	for (const char *at = prefix + (*prefix == '/'); *at; at++) {
		if (*at == '$')
			buf_putc(out, '$');
		else if (strchr("# *?[", *at))
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
	buf_puts(out, wildcard);
}

static bool fits_in_pattern(const char *dir)
{
	for (const char *at = dir; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '\\')
			return false;
	return true;
}

static bool was_made_after(const char *path, int64_t time)
{
	struct statx status;

	return time != NEVER &&
	       statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) == 0 &&
	       status.stx_mask & STATX_BTIME &&
	       status.stx_btime.tv_sec * SECOND_MS + status.stx_btime.tv_nsec / 1000000 > time;
}

bool listing_add_dir(struct listing *listing, const char *dir, int64_t until)
{
	if (!fits_in_pattern(dir))
		return false;
	AUTO_FREE char *prefix = text_equal(dir, ".") ?
					 xstrdup("") :
					 xasprintf("%s/", text_equal(dir, "/") ? "" : dir);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(dir, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *path = xasprintf("%s%s", prefix, entry->d_name);

		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
		    !was_made_after(path, until))
			append_name(&listing->names, path);
	}
	if (count >= 0) {
		append_pattern(&listing->patterns, prefix, "*");
		append_pattern(&listing->patterns, prefix, ".*");
	}
	return true;
}

void listing_add_own(struct listing *listing, const char *name)
{
	append_name(&listing->own, name);
}

void listing_write(const struct listing *listing, struct buf *out)
{
	buf_printf(out, "agentpipe_patterns :=%s\nagentpipe_then :=%s\nagentpipe_own :=%s\n%s",
		   buf_text(&listing->patterns), buf_text(&listing->names), buf_text(&listing->own),
		   comparison);
}

void listing_release(struct listing *listing)
{
	buf_release(&listing->patterns);
	buf_release(&listing->names);
	buf_release(&listing->own);
}
