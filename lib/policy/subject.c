#include "policy/subject.h"

#include "base/text.h"
#include "policy/arguments.h"

enum subject_kind subject_kind_of(const cJSON *tool)
{
	const char *kind = json_get_string_or(tool, "subject_kind", "path");

	if (!json_get_string(tool, "subject"))
		return SUBJECT_NONE;
	return text_equal(kind, "path")	   ? SUBJECT_PATH :
	       text_equal(kind, "command") ? SUBJECT_COMMAND :
	       text_equal(kind, "url")	   ? SUBJECT_URL :
					     SUBJECT_NONE;
}

bool subject_is_written(const cJSON *tool)
{
	JSON_EACH(need, json_get(tool, "needs"))
		if (text_equal(json_string(need), "write"))
			return true;
	return is_listed(json_get_string_or(tool, "name", ""), "write_file edit_file");
}

bool server_confines(const struct policy_server *server)
{
	return is_listed(json_get_string_or(json_get(server->hello, "sandbox"), "mode", ""),
			 "readonly workspace");
}

bool server_is_remote(const struct policy_server *server)
{
	JSON_EACH(feature, json_get(server->hello, "supports"))
		if (text_equal(json_string(feature), "path_rules"))
			return *json_get_string_or(server->hello, "workspace", "") != '/';
	return server->is_foreign;
}
