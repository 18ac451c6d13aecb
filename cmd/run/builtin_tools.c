#include "run/builtin_tools.h"

#include "base/embed.h"
#include "base/text.h"
#include "run/calls.h"
#include "run/delegate.h"
#include "run/question.h"

EMBED(delegate_tool, "cmd/run/delegate.json");
EMBED(ask_user_tool, "cmd/run/ask_user.json");
EMBED(give_up_tool, "cmd/run/give_up.json");

static bool offers_delegate(const struct run_settings *settings)
{
	return settings->delegate_depth > 0 &&
	       (settings->delegates.count > 0 ||
		strings_contain(&settings->tools.plugins, "delegate"));
}

static bool offers_ask_user(const struct run_settings *settings)
{
	return settings->duplex || strings_contain(&settings->tools.plugins, "ask_user");
}

static int ask_user(struct run *run, const struct call *calls, size_t count, struct error *why)
{
	cJSON *result = question_call_tool(run, calls->event, why);

	(void)count;
	return result ? calls_record_result(run, result, why) : -1;
}

static int give_up(struct run *run, const struct call *calls, size_t count, struct error *why)
{
	const cJSON *arguments = json_get(calls->event, "arguments");
	/* A refusal could lead to an answer and exit 0, so unknown arguments join the reason. */
	AUTO_FREE char *whole = json_print(arguments);
	const char *given = json_get_string(arguments, "reason");
	const char *reason = cJSON_GetArraySize(arguments) > (given != NULL) ? whole : given;

	(void)count;
	if (run_record(run, calls_new_result(calls->event, "ok", "The run has ended."), why) < 0)
		return -1;
	return error_set(why, FAULT_GAVE_UP, "the model gave up: %s",
			 reason && !text_is_blank(reason) ? reason : "it gave no reason");
}

static const struct builtin_tool builtins[] = {
	{ "delegate", delegate_tool, .is_plugin = true, .batch_max = DELEGATES_MAX,
	  .is_offered = offers_delegate, .complete = delegate_list_agents, .call = delegate_call },
	{ "ask_user", ask_user_tool, .is_plugin = true, .batch_max = 1,
	  .is_offered = offers_ask_user, .call = ask_user },
	{ "give_up", give_up_tool, .ends_run = true, .batch_max = 1, .call = give_up },
};

cJSON *builtin_describe(const struct run_settings *settings)
{
	cJSON *definitions = cJSON_CreateArray();
	struct error ignored;

	for (const struct builtin_tool *tool = builtins; tool < builtins + COUNT_OF(builtins);
	     tool++) {
		if (tool->is_offered && !tool->is_offered(settings))
			continue;
		cJSON *definition = json_parse(tool->definition, strlen(tool->definition),
					       JSON_STRICT, &ignored);

		if (tool->complete)
			tool->complete(definition, settings);
		json_add(definitions, NULL, definition);
	}
	return definitions;
}

static const struct builtin_tool *find_by_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(builtins); i++)
		if (text_equal(builtins[i].name, name))
			return &builtins[i];
	return NULL;
}

const struct builtin_tool *builtin_find(const struct toolset *toolset, const cJSON *call)
{
	const char *name = json_get_string(call, "name");

	return builtin_ends_run(call) || toolset_find_builtin(toolset, name) ? find_by_name(name) :
									       NULL;
}

bool builtin_is_plugin(const char *name)
{
	const struct builtin_tool *tool = find_by_name(name);

	return tool && tool->is_plugin;
}

bool builtin_ends_run(const cJSON *call)
{
	const struct builtin_tool *tool = find_by_name(json_get_string(call, "name"));

	return tool && tool->ends_run;
}
