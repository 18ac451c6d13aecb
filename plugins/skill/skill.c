/* skill: a skill's instructions. The host has linked each skill's directory as $TMPDIR/skills/NAME.
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "common/diffstat.h"
#include "sheet.h"
#include "survey.h"

/* As the model is to name the directory: never by a path that differs between two checkouts. */
static char *name_dir(const char *link, const char *name)
{
	AUTO_FREE char *real = realpath(link, NULL);
	AUTO_FREE char *workspace = getcwd(NULL, 0);

	if (!real || !workspace || !path_is_within(real, workspace))
		return xasprintf("$TMPDIR/skills/%s", name);
	const char *inside = real + strlen(workspace);

	return xstrdup(*inside ? inside + (*inside == '/') : ".");
}

static void reply(struct tool *tool, const struct sheet *sheet, const char *dir)
{
	AUTO_FREE char *path = xasprintf("%s/%s", dir, sheet->file_name);
	AUTO_JSON cJSON *event = tool_event("file_read", path);
	const char *body = sheet->body, *end = strchr(body, '\0');

	if ((size_t)(end - body) > TOOL_TEXT_MAX)
		end = (const char *)memrchr(body, '\n', TOOL_TEXT_MAX) ?: body;
	buf_append(&tool->reply, body, (size_t)(end - body));
	if (*end)
		tool_note(tool, "there is more: read %s from line %zu", path,
			  count_lines(sheet->text.data, (size_t)(end - sheet->text.data)) + 1);
	tool_note(tool, "this skill's files, which it may name by relative paths, are in %s", dir);
	if (!text_after(dir, "$TMPDIR/"))
		tool_emit(tool, event);
}

static int skill(struct tool *tool, struct error *why)
{
	if (!tool->call->tool[0])
		return survey(tool, why);
	const char *name = json_get_string_or(tool->arguments, "name", "");
	AUTO_FREE char *link = xasprintf("%s/skills/%s", getenv("TMPDIR"), name);
	AUTO_SHEET struct sheet sheet = { 0 };
	int found = strchr(name, '/') || strchr(".", name[0]) ? 0 : sheet_read(&sheet, link, why);

	if (found == 0)
		return error_set(why, FAULT_BAD_INPUT,
				 "there is no skill named '%.64s'; give a name as it is listed",
				 name);
	if (found < 0)
		return -1;
	AUTO_FREE char *dir = name_dir(link, name);

	reply(tool, &sheet, dir);
	return 0;
}

TOOL_PLUGIN(skill);
