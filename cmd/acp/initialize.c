/* What we can do, and how the user logs in. */
#include <unistd.h>

#include "acp/server.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"

#define LOGIN "login"

EMBED(greeting, "cmd/acp/initialize.json");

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

void initialize(struct server *server, const cJSON *request)
{
	const cJSON *can = parameter(request, "clientCapabilities");
	struct editor *editor = &server->editor;
	struct error impossible;

	if (!json_is_number(parameter(request, "protocolVersion"))) {
		editor_refuse(editor, request, RPC_INVALID_PARAMS,
			      "\"protocolVersion\" must be a number");
		return;
	}
	editor->shows_notices = cJSON_IsObject(json_get(json_get(can, "session"), "notices"));
	editor->shows_compaction = cJSON_IsObject(json_get(json_get(can, "session"), "compaction"));
	editor->shows_forms = cJSON_IsObject(json_get(json_get(can, "elicitation"), "form"));
	cJSON *result = json_parse(greeting, strlen(greeting), JSON_STRICT, &impossible);

	json_add_string((cJSON *)json_get(result, "agentInfo"), "version", VERSION);
	describe_login(json_add_object(json_add_array(result, "authMethods"), NULL),
		       json_get_bool(json_get(can, "auth"), "terminal"));
	editor_reply(editor, request, result);
}

/* The key never passes through the editor, so all there is to do is to look for it again. */
void authenticate(struct server *server, const cJSON *request)
{
	if (!text_equal(json_string(parameter(request, "methodId")), LOGIN)) {
		editor_refuse(&server->editor, request, RPC_INVALID_PARAMS,
			      "the only \"methodId\" is " LOGIN);
		return;
	}
	AUTO(launch_release) struct launch launch;
	struct error why;

	if (launch_prepare(&launch, server->flags, server->fence ?: ".", NULL, &why) < 0 ||
	    launch_check_key(&launch, &why) < 0)
		editor_fail(&server->editor, request, &why);
	else
		editor_reply(&server->editor, request, NULL);
}

int acp_login(const struct strings *flags, struct error *why)
{
	AUTO(launch_release) struct launch launch;
	AUTO_STRINGS struct strings argv = { 0 };

	if (launch_prepare(&launch, flags, ".", NULL, why) < 0)
		return -1;
	const char *model = launch.settings.model;
	AUTO_FREE char *program = path_installed("bin/agent-exec", why);

	if (!program)
		return -1;
	if (!model)
		return error_set(why, FAULT_BAD_CONFIG,
				 "no model is chosen; set AGENT_MODEL or pass --model");
	strings_add(&argv, program);
	strings_add(&argv, LOGIN);
	strings_addf(&argv, "%.*s", (int)strcspn(model, "/"), model);
	if (launch.settings.config)
		strings_addf(&argv, "--config=%s", launch.settings.config);
	execv(program, argv.items);
	return error_sys(why, FAULT_BAD_CONFIG, "cannot start %s", program);
}
