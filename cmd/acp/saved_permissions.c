#include "acp/saved_permissions.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "store/session_dir.h"

enum { FORMAT_VERSION = 1 };

/* NULL unless the session is stored. */
static char *find_path(const char *session_id)
{
	struct error ignored;
	AUTO_FREE char *session = store_path(session_id, &ignored);

	return session && access(session, F_OK) == 0 ? session_rights_path(session) : NULL;
}

int saved_permissions_write(const char *session_id, struct session_rights rights,
			    enum permission_mode configured, struct error *why)
{
	AUTO_FREE char *path = find_path(session_id);

	if (!path)
		return 0;
	if (!rights.is_plan_mode && rights.permission >= configured)
		return unlink(path) == 0 || errno == ENOENT ?
			       0 :
			       error_sys(why, FAULT_WRITE_FAILED, "cannot remove %s", path);
	AUTO_FREE char *mode = option_choice_word(PERMISSION_MODE_NAMES, (int)rights.permission);
	AUTO_JSON cJSON *file = cJSON_CreateObject();
	AUTO_BUF struct buf text = { 0 };

	json_add_integer(file, "v", FORMAT_VERSION);
	json_add_string(file, "mode", rights.is_plan_mode ? "plan" : "default");
	json_add_string(file, "permission", rights.permission < configured ? mode : NULL);
	json_write(&text, file);
	buf_putc(&text, '\n');
	return file_replace(path, text.data, text.length, why);
}

int saved_permissions_apply(const char *session_id, struct session_rights *rights,
			    struct error *why)
{
	static const struct option_spec permission = { "permission", PERMISSION_MODE_NAMES,
						       OPTION_CHOICE };
	AUTO_FREE char *path = find_path(session_id);

	if (!path || access(path, F_OK) < 0)
		return 0;
	AUTO_JSON cJSON *file = json_load(path, why);
	const char *mode = json_get_string(file, "mode");
	enum permission_mode stored;

	if (json_get_integer(file, "v", 0) != FORMAT_VERSION ||
	    !(text_equal(mode, "plan") || text_equal(mode, "default")) ||
	    option_set(&permission, &stored, json_get_string_or(file, "permission", "off"), why) <
		    0)
		return error_set(why, FAULT_BAD_CONFIG,
				 "%s is damaged, or of a later version; remove it to open the "
				 "session with the usual rights",
				 path);
	rights->is_plan_mode = rights->is_plan_mode || text_equal(mode, "plan");
	rights->permission = MIN(rights->permission, stored);
	return 0;
}
