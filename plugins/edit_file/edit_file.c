#include <string.h>

#include "common/change.h"
#include "common/hint.h"
#include "edit.h"

/* Each edit goes through the whole file. */
enum { EDITS_MAX = 200 };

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
	bool spells_endings = memchr(buf_text(&edit->old), '\r', edit->old.length) != NULL;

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

static int take_texts(struct edit *edit, const cJSON *given, struct error *why)
{
	if (!json_get_string(given, "old") || !json_get_string(given, "new"))
		return error_set(why, FAULT_BAD_INPUT,
				 "give both `old` and `new`, or else `edits`");
	buf_puts(&edit->old, "");
	buf_puts(&edit->new, "");
	json_unpack(&edit->old, json_get_string(given, "old"));
	json_unpack(&edit->new, json_get_string(given, "new"));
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

/* The edits of one call. */
struct edit_series {
	struct tool *tool;
	const char *name;
	const struct buf *original;
	struct buf contents; /* after the edits so far */
	size_t done, replaced;
};

static void series_release(struct edit_series *series)
{
	buf_release(&series->contents);
}

/* Only the file as it is gets quoted. An earlier edit may have changed a secret, so that it would
 * not be masked; and the model needs the lines that its next call will meet. */
static int explain_miss(const struct edit_series *series, const cJSON *given, struct error *why)
{
	AUTO(edit_release) struct edit edit = { .file = series->original };

	if (take_texts(&edit, given, why) < 0)
		return -1;
	prepare(&edit);
	if (edit_find(&edit, edit.text.data))
		return error_set(why, FAULT_BAD_INPUT,
				 "an earlier edit of this call replaces a part of `old`, so it "
				 "is no longer in %s; nothing was changed",
				 series->name);
	return explain_no_match(&edit, series->tool, series->name, why);
}

static int add_edit(struct edit_series *series, const cJSON *given, struct error *why)
{
	const cJSON *arguments = series->tool->arguments;
	AUTO(edit_release)
	struct edit edit = { .file = series->done > 0 ? &series->contents : series->original };
	AUTO_BUF struct buf edited = { 0 };
	int64_t expected = json_get_integer(arguments, "expected_replacements", 1);
	bool wants_all = json_get_bool(json_get(given, "all") ? given : arguments, "all");

	if (take_texts(&edit, given, why) < 0)
		return -1;
	prepare(&edit);
	const char *match = edit_find(&edit, edit.text.data);

	if (!match)
		return explain_miss(series, given, why);
	if (!wants_all && expected == 1 && edit_find(&edit, match + 1))
		return explain_many_matches(&edit, series->name, why);
	size_t count = edit_apply(&edit, &edited, CHANGE_FILE_MAX);

	if (edited.length > CHANGE_FILE_MAX)
		return change_refuse_size(series->name, why);
	if (json_get(arguments, "expected_replacements") && (int64_t)count != expected)
		return error_set(why, FAULT_BAD_INPUT,
				 "`old` matches %zu times in %s, which is not "
				 "`expected_replacements`; nothing was changed",
				 count, series->name);
	buf_release(&series->contents);
	series->contents = edited;
	edited = (struct buf){ 0 };
	series->replaced += count;
	series->done++;
	return 0;
}

/* Finds what is wrong with a call whatever the file holds. */
static int check_arguments(const cJSON *arguments, struct error *why)
{
	AUTO(edit_release) struct edit edit = { 0 };
	int count = cJSON_GetArraySize(json_get(arguments, "edits"));

	if (count == 0)
		return take_texts(&edit, arguments, why);
	if (*json_get_string_or(arguments, "old", "") || *json_get_string_or(arguments, "new", ""))
		return error_set(why, FAULT_BAD_INPUT,
				 "give `old` and `new`, or `edits`, but not both");
	if (count > EDITS_MAX)
		return error_set(why, FAULT_BAD_INPUT, "a call can make at most %d edits",
				 EDITS_MAX);
	return 0;
}

static int add_edits(struct edit_series *series, struct error *why)
{
	const cJSON *arguments = series->tool->arguments, *edits = json_get(arguments, "edits");
	int count = cJSON_GetArraySize(edits);

	if (count == 0)
		return add_edit(series, arguments, why);
	JSON_EACH(given, edits) {
		if (add_edit(series, given, why) == 0)
			continue;
		if (count > 1)
			tool_hint(series->tool, "none of the edits was made; send them all again");
		return error_prefix(why, "edit %zu of %d", series->done + 1, count);
	}
	return 0;
}

static int edit_file(struct tool *tool, struct error *why)
{
	AUTO_TARGET struct target target = { 0 };
	AUTO_ORIGINAL struct original original = { 0 };
	AUTO(series_release) struct edit_series series = { tool, .original = &original.bytes };

	if (target_from_call(&target, tool, why) < 0 || check_arguments(tool->arguments, why) < 0 ||
	    original_read(&original, tool, &target, why) < 0)
		return -1;
	series.name = target.name;
	if (add_edits(&series, why) < 0 ||
	    change_file(tool, &target, &original, &series.contents, why) < 0)
		return -1;
	/* An edit does not show the model what others have changed in the rest of the file. */
	if (original.seen == SEEN_CURRENT)
		seen_report(tool, &target, seen_version_written(&target, &series.contents));
	if (series.replaced > series.done)
		tool_note(tool, "%zu matches replaced", series.replaced);
	return 0;
}

TOOL_PLUGIN(edit_file);
