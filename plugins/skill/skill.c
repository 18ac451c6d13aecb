/* skill: a skill's instructions. The host has linked each skill's directory as $TMPDIR/skills/NAME.
 */
#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "common/tool.h"
#include "skill_file.h"

enum { NAME_MAX_BYTES = 64, DESCRIPTION_MAX_BYTES = 2048, ENTRIES_MAX = 1000 };
/* Levels of categories between a skills directory and a skill. */
enum { CATEGORIES_MAX = 3 };

static void cut(char *text, size_t most)
{
	if (strlen(text) > most)
		text[text_floor(text, most)] = '\0';
}

static char *without_comment(char *value)
{
	*(strstr(value, " #") ?: strchr(value, '\0')) = '\0';
	return value;
}

/* A name becomes a file's name, and a word in commands. */
static void add_name(cJSON *skill, const struct skill_file *file, const char *otherwise)
{
	AUTO_FREE char *given = without_comment(skill_file_value(file, "name"));
	AUTO_FREE char *name = xstrdup(*given ? given : otherwise);

	cut(name, NAME_MAX_BYTES);
	for (unsigned char *at = (unsigned char *)name; *at; at++)
		if (*at < 0x80 && !isalnum(*at) && *at != '_' &&
		    (*at != '.' || at == (unsigned char *)name))
			*at = '-';
	json_add(skill, "name", json_from_bytes(name, strlen(name)));
}

static void add_description(cJSON *skill, const struct skill_file *file)
{
	AUTO_FREE char *given = skill_file_value(file, "description");
	AUTO_FREE char *description = *given ? TAKE(given) : skill_file_summary(file);
	AUTO_BUF struct buf visible = { 0 };

	cut(description, DESCRIPTION_MAX_BYTES);
	text_append_visible(&visible, description, strlen(description), TEXT_ONE_LINE);
	json_add_string(skill, "description", buf_text(&visible));
}

/* Returns whether the directory has a SKILL.md. */
static bool report_skill(struct tool *tool, const char *dir, const char *name, bool is_named,
			 bool is_in_category)
{
	AUTO_SKILL_FILE struct skill_file file = { 0 };
	AUTO_JSON cJSON *skill = cJSON_CreateObject();
	struct error why;
	int found = skill_file_read(&file, dir, &why);

	if (found == 0)
		return false;
	json_add_string(skill, "folder", dir);
	json_add_bool(skill, "in_category", is_in_category);
	if (found < 0) {
		json_add_string(skill, "error", why.text);
	} else {
		AUTO_FREE char *manual =
			without_comment(skill_file_value(&file, "disable-model-invocation"));

		if (!is_named && strcasecmp(manual, "true") == 0)
			return true;
		add_name(skill, &file, name);
		add_description(skill, &file);
	}
	tool_emit(tool, skill);
	return true;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* A directory without a SKILL.md is a category. Those come last, so that a skill in one never
 * replaces one nearer the top. `entries_left` bounds the whole search, links in circles included.
 */
static int scan_dir(struct tool *tool, const char *dir, int depth, int *entries_left,
		    struct error *why)
{
	AUTO_FREE struct dirent **entries = NULL;
	AUTO_STRINGS struct strings categories = { 0 };
	int count = scandir(dir, &entries, is_visible, alphasort);
	bool fits = count <= *entries_left;

	if (count < 0)
		return error_sys(why, FAULT_BAD_INPUT, "tools cannot read it");
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *inner = path_join(dir, entry->d_name);

		if (fits && !report_skill(tool, inner, entry->d_name, false, depth > 0) &&
		    entry->d_type != DT_REG && !text_equal(entry->d_name, "node_modules"))
			strings_add(&categories, inner);
	}
	if (!fits)
		return error_set(why, FAULT_BAD_INPUT, "it has more than %d entries", ENTRIES_MAX);
	*entries_left -= count;
	for (size_t i = 0; depth < CATEGORIES_MAX && i < categories.count; i++)
		scan_dir(tool, categories.items[i], depth + 1, entries_left, why);
	return 0;
}

/* By a call without a tool's name, the host has skills found and read inside the sandbox.
 * The argument `folder` is a skill, or holds skills. Emits {folder, in_category, name,
 * description} for each, or {folder, error}. `name` stands in for the name of the directory
 * itself. With `named`, that directory's own skill counts even if it is not meant for a model to
 * choose. */
static int scan_skills(struct tool *tool, struct error *why)
{
	const char *dir = json_get_string_or(tool->arguments, "folder", "");
	const char *name = json_get_string(tool->arguments, "name");
	int entries_left = ENTRIES_MAX;

	if (name && report_skill(tool, dir, name, json_get_bool(tool->arguments, "named"), false))
		return 0;
	return scan_dir(tool, dir, 0, &entries_left, why);
}

/* The directory's name for the model, which must be the same in every checkout. */
static char *name_dir(const char *link, const char *name)
{
	AUTO_FREE char *real = realpath(link, NULL);
	AUTO_FREE char *workspace = getcwd(NULL, 0);

	if (!real || !workspace || !path_is_within(real, workspace))
		return xasprintf("$TMPDIR/skills/%s", name);
	return path_relative(real, workspace);
}

static void reply(struct tool *tool, const struct skill_file *file, const char *dir)
{
	AUTO_FREE char *path = path_join(dir, file->file_name);
	AUTO_JSON cJSON *event = tool_event("file_read", path);
	const char *body = file->body, *end = strchr(body, '\0');

	if ((size_t)(end - body) > TOOL_TEXT_MAX)
		end = (const char *)memrchr(body, '\n', TOOL_TEXT_MAX) ?: body;
	buf_append(&tool->reply, body, (size_t)(end - body));
	if (*end)
		tool_note(tool, "there is more: read %s from line %zu", path,
			  text_count_lines(file->text.data, (size_t)(end - file->text.data)) + 1);
	tool_note(tool, "this skill's files, which it may name by relative paths, are in %s", dir);
	if (!text_after(dir, "$TMPDIR/"))
		tool_emit(tool, event);
}

static int skill(struct tool *tool, struct error *why)
{
	if (!tool->call->tool[0])
		return scan_skills(tool, why);
	const char *name = json_get_string_or(tool->arguments, "name", "");
	AUTO_FREE char *link = xasprintf("%s/skills/%s", getenv("TMPDIR"), name);
	AUTO_SKILL_FILE struct skill_file file = { 0 };
	int found =
		strchr(name, '/') || strchr(".", name[0]) ? 0 : skill_file_read(&file, link, why);

	if (found == 0)
		return error_set(why, FAULT_BAD_INPUT,
				 "there is no skill named '%.64s'; give a name as it is listed",
				 name);
	if (found < 0)
		return -1;
	AUTO_FREE char *dir = name_dir(link, name);

	reply(tool, &file, dir);
	return 0;
}

TOOL_PLUGIN(skill);
