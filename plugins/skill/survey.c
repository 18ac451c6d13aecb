#include "survey.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>

#include "base/text.h"
#include "sheet.h"

enum { NAME_MAX_BYTES = 64, DESCRIPTION_MAX_BYTES = 2048, ENTRIES_MAX = 1000 };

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
static void add_name(cJSON *skill, const struct sheet *sheet, const char *otherwise)
{
	AUTO_FREE char *given = without_comment(sheet_value(sheet, "name"));
	AUTO_FREE char *name = xstrdup(*given ? given : otherwise);

	cut(name, NAME_MAX_BYTES);
	for (unsigned char *at = (unsigned char *)name; *at; at++)
		if (*at < 0x80 && !isalnum(*at) && *at != '_' &&
		    (*at != '.' || at == (unsigned char *)name))
			*at = '-';
	json_add(skill, "name", json_from_bytes(name, strlen(name)));
}

static void add_description(cJSON *skill, const struct sheet *sheet)
{
	AUTO_FREE char *given = sheet_value(sheet, "description");
	AUTO_FREE char *description = *given ? TAKE(given) : sheet_summary(sheet);
	AUTO_BUF struct buf visible = { 0 };

	cut(description, DESCRIPTION_MAX_BYTES);
	text_append_visible(&visible, description, strlen(description), TEXT_ONE_LINE);
	json_add_string(skill, "description", buf_text(&visible));
}

/* Returns whether the directory has a SKILL.md. */
static bool report(struct tool *tool, const char *dir, const char *name, bool is_named)
{
	AUTO_SHEET struct sheet sheet = { 0 };
	AUTO_JSON cJSON *skill = cJSON_CreateObject();
	struct error why;
	int found = sheet_read(&sheet, dir, &why);

	if (found == 0)
		return false;
	json_add_string(skill, "folder", dir);
	if (found < 0) {
		json_add_string(skill, "error", why.text);
	} else {
		AUTO_FREE char *manual =
			without_comment(sheet_value(&sheet, "disable-model-invocation"));

		if (!is_named && strcasecmp(manual, "true") == 0)
			return true;
		add_name(skill, &sheet, name);
		add_description(skill, &sheet);
	}
	tool_emit(tool, skill);
	return true;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int survey(struct tool *tool, struct error *why)
{
	const char *dir = json_get_string_or(tool->arguments, "folder", "");
	const char *name = json_get_string(tool->arguments, "name");
	AUTO_FREE struct dirent **entries = NULL;

	if (name && report(tool, dir, name, json_get_bool(tool->arguments, "named")))
		return 0;
	int count = scandir(dir, &entries, is_visible, alphasort);

	if (count < 0)
		return error_sys(why, FAULT_BAD_INPUT, "tools cannot read it");
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *inner = xasprintf("%s/%s", dir, entries[i]->d_name);

		if (count <= ENTRIES_MAX)
			report(tool, inner, entries[i]->d_name, false);
		free(entries[i]);
	}
	if (count > ENTRIES_MAX)
		return error_set(why, FAULT_BAD_INPUT, "it has more than %d entries", ENTRIES_MAX);
	return 0;
}
