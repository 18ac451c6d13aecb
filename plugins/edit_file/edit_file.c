#include <string.h>

#include "common/change.h"
#include "edit.h"

static void edit_release(struct edit *edit)
{
	buf_release(&edit->text);
	buf_release(&edit->old);
	buf_release(&edit->new);
}

static void crlf_to_lf(struct buf *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->length; i++)
		if (text->data[i] != '\r' || text->data[i + 1] != '\n')
			text->data[kept++] = text->data[i];
	buf_truncate(text, kept);
}

/* Line endings match either kind, unless the edit is about them. */
static void prepare(struct edit *edit)
{
	bool spells_endings = memchr(edit->old.data, '\r', edit->old.length) != NULL;

	buf_append(&edit->text, buf_text(edit->file), edit->file->length);
	edit->is_literal = spells_endings && edit_find(edit, edit->text.data);
	if (edit->is_literal)
		return;
	crlf_to_lf(&edit->text);
	if (spells_endings) {
		crlf_to_lf(&edit->old);
		crlf_to_lf(&edit->new);
	}
}

static int take_arguments(struct edit *edit, const struct tool *tool, struct error *why)
{
	tool_get_bytes(tool, "old", &edit->old);
	tool_get_bytes(tool, "new", &edit->new);
	if (edit->old.length == 0)
		return error_set(
			why, FAULT_BAD_INPUT,
			"`old` is empty; to insert, put the text next to the target in both "
			"`old` and `new`; to make a whole file, use write_file");
	if (edit->old.length == edit->new.length &&
	    memcmp(edit->old.data, edit->new.data, edit->old.length) == 0)
		return error_set(why, FAULT_BAD_INPUT,
				 "`old` and `new` are the same, so there is nothing to change");
	return 0;
}

static int edit_file(struct tool *tool, struct error *why)
{
	AUTO_TARGET struct target target = { 0 };
	AUTO_ORIGINAL struct original original = { 0 };
	AUTO(edit_release) struct edit edit = { .file = &original.bytes };
	AUTO_BUF struct buf contents = { 0 };

	if (target_from_call(&target, tool, why) < 0 || take_arguments(&edit, tool, why) < 0 ||
	    original_read(&original, tool, &target, why) < 0)
		return -1;
	prepare(&edit);
	const char *match = edit_find(&edit, edit.text.data);

	if (!match)
		return explain_no_match(&edit, tool, target.name, why);
	if (!json_get_bool(tool->arguments, "all") && edit_find(&edit, match + 1))
		return explain_many_matches(&edit, target.name, why);
	size_t count = edit_apply(&edit, &contents, CHANGE_FILE_MAX);

	if (change_file(tool, &target, &original, &contents, why) < 0)
		return -1;
	/* An edit does not show the model what others have changed in the rest of the file. */
	if (original.seen == SEEN_CURRENT)
		seen_report(tool, &target, seen_version_written(&target, &contents));
	if (count > 1)
		tool_note(tool, "%zu matches replaced", count);
	return 0;
}

TOOL_PLUGIN(edit_file);
