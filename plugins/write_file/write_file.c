#include <string.h>

#include "base/text.h"
#include "common/change.h"
#include "endings.h"

/* Refuses a rewrite that would undo something that the model has not seen. */
static int check_rewrite(const struct original *original, const struct buf *given, const char *name,
			 struct error *why)
{
	const struct buf *old = &original->bytes;
	struct error ignored;

	if (original->seen == SEEN_OUTDATED)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s has changed since you last read or wrote it, by a command or "
				 "by someone else; read it again, and keep those changes",
				 name);
	if (memmem(given->data, given->length, UTF8_REPLACEMENT, strlen(UTF8_REPLACEMENT)) &&
	    text_check(buf_text(old), old->length, &ignored) < 0)
		return error_set(
			why, FAULT_BAD_INPUT,
			"%s has bytes that are not UTF-8, which read_file shows as U+FFFD, "
			"and this would destroy them; use edit_file on the text around them",
			name);
	return 0;
}

/* read_file does not show a byte order mark, so the model cannot know to write one. */
static void keep_bom(struct buf *contents, const struct buf *given, const struct buf *old)
{
	if (given->length > 0 && text_after(buf_text(old), UTF8_BOM) &&
	    !text_after(given->data, UTF8_BOM))
		buf_puts(contents, UTF8_BOM);
}

static int write_file(struct tool *tool, struct error *why)
{
	AUTO_TARGET struct target target = { 0 };
	AUTO_ORIGINAL struct original original = { 0 };
	AUTO_BUF struct buf given = { 0 }, contents = { 0 };
	struct stat status;

	if (target_from_call(&target, tool, why) < 0)
		return -1;
	if (!*basename(target.path))
		return error_set(
			why, FAULT_BAD_INPUT,
			"%s/ names a folder; name a file in it, and the folder is created too",
			target.name);
	if (stat(target.path, &status) == 0 && original_read(&original, tool, &target, why) < 0)
		return -1;
	if (!original.exists && !tool_must_be_repeatable())
		target_hint_lookalike(&target);
	tool_get_bytes(tool, "content", &given);
	if (check_rewrite(&original, &given, target.name, why) < 0)
		return -1;
	keep_bom(&contents, &given, &original.bytes);
	size_t converted = endings_restore(&contents, &given, &original.bytes);

	if (change_file(tool, &target, &original, &contents, why) < 0)
		return -1;
	seen_report(tool, &target, seen_version_written(&target, &contents));
	if (converted > 0)
		tool_note(tool, "the file keeps its CRLF line endings; a command can convert them");
	return 0;
}

TOOL_PLUGIN(write_file);
