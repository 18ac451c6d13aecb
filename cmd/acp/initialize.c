/* The methods `initialize` and `authenticate`, and `agent-acp login`. */
#include <unistd.h>

#include "acp/server.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"

#define LOGIN "login"

EMBED(capabilities_json, "cmd/acp/initialize.json");

static void describe_login(cJSON *method, bool has_terminal)
{
	json_add_string(method, "id", LOGIN);
	json_add_string(method, "name", "Log in");
	json_add_string(method, "description",
			has_terminal ? "Store an API key for the model's provider" :
				       "Run `agent-exec login PROVIDER` in a terminal");
	if (!has_terminal)
		return;
	json_add_string(method, "type", "terminal");
	json_add_string(json_add_array(method, "args"), NULL, LOGIN);
}

void acp_initialize(struct acp_server *server, const cJSON *request)
{
	const cJSON *can = editor_param(request, "clientCapabilities");
	struct acp_editor *editor = &server->editor;
	struct error impossible;

	if (!json_is_number(editor_param(request, "protocolVersion"))) {
		editor_refuse(editor, request, RPC_INVALID_PARAMS,
			      "\"protocolVersion\" must be a number");
		return;
	}
	editor->shows_notices = cJSON_IsObject(json_get(json_get(can, "session"), "notices"));
	editor->shows_compaction = cJSON_IsObject(json_get(json_get(can, "session"), "compaction"));
	editor->shows_forms = cJSON_IsObject(json_get(json_get(can, "elicitation"), "form"));
	cJSON *result =
		json_parse(capabilities_json, strlen(capabilities_json), JSON_STRICT, &impossible);

	json_add_string((cJSON *)json_get(result, "agentInfo"), "version", VERSION);
	describe_login(json_add_object(json_add_array(result, "authMethods"), NULL),
		       json_get_bool(json_get(can, "auth"), "terminal"));
	editor_reply(editor, request, result);
}

/* The key never passes through the editor, so this only checks whether one is stored now. */
void acp_authenticate(struct acp_server *server, const cJSON *request)
{
	if (!text_equal(json_string(editor_param(request, "methodId")), LOGIN)) {
		editor_refuse(&server->editor, request, RPC_INVALID_PARAMS,
			      "the only \"methodId\" is " LOGIN);
		return;
	}
	AUTO(acp_settings_release) struct acp_settings settings;
	struct error why;

	if (acp_settings_resolve(&settings, server->flags, server->root ?: ".", NULL, &why) < 0 ||
	    acp_settings_check_key(&settings, &why) < 0)
		editor_fail(&server->editor, request, &why);
	else
		editor_reply(&server->editor, request, NULL);
}

int acp_login(const struct strings *flags, struct error *why)
{
	AUTO(acp_settings_release) struct acp_settings settings;
	AUTO_STRINGS struct strings argv = { 0 };

	if (acp_settings_resolve(&settings, flags, ".", NULL, why) < 0)
		return -1;
	const char *model = settings.run.model;
	AUTO_FREE char *program = path_installed("bin/agent-exec", why);

	if (!program)
		return -1;
	if (!model)
		return error_set(why, FAULT_BAD_CONFIG,
				 "no model is chosen; set AGENT_MODEL or pass --model");
	strings_add(&argv, program);
	strings_add(&argv, LOGIN);
	strings_addf(&argv, "%.*s", (int)strcspn(model, "/"), model);
	if (settings.run.config)
		strings_addf(&argv, "--config=%s", settings.run.config);
	execv(program, argv.items);
	return error_sys(why, FAULT_BAD_CONFIG, "cannot start %s", program);
}
