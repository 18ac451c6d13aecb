#include "render/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/text.h"

EMBED(comparison, "cmd/render/listing.mk");

/* As a variable's value needs it. The characters in `special` get a backslash too. */
static void append_word(struct buf *out, const char *name, const char *special)
{
	buf_puts(out, " \\\n\t");
	for (const char *at = name; *at; at++) {
		if (*at == '$')
			buf_putc(out, '$');
		else if (*at == '#' || strchr(special, *at))
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
}

static bool can_compare(const char *name)
{
	for (const char *at = name; *at; at++)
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
	AUTO_FREE char *prefix = text_equal(dir, ".") ? xstrdup("") : xasprintf("%s/", dir);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(dir, &entries, NULL, alphasort);
	bool is_whole = true;

	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *path = xasprintf("%s%s", prefix, entry->d_name);

		if (!can_compare(path))
			is_whole = false;
		else if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
			 !was_made_after(path, until))
			append_word(&listing->names, path, "");
	}
	if (count < 0 || !can_compare(prefix))
		return is_whole;
	append_word(&listing->patterns, prefix, " *?[~");
	buf_puts(&listing->patterns, "*");
	append_word(&listing->patterns, prefix, " *?[~");
	buf_puts(&listing->patterns, ".*");
	return is_whole;
}

void listing_add_own(struct listing *listing, const char *name)
{
	if (can_compare(name))
		append_word(&listing->own, name, "");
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
