/* The tools that the loop carries out itself, since they need the run, its user or its key. */
#include "base/embed.h"
#include "base/text.h"
#include "run/state.h"

EMBED(give_up_tool, "cmd/run/give_up.json");
EMBED(ask_user_tool, "cmd/run/ask_user.json");
EMBED(delegate_tool, "cmd/run/delegate.json");

bool is_own_plugin(const char *name)
{
	return text_equal(name, "ask_user") || text_equal(name, "delegate");
}

static cJSON *offer(struct run *run, const char *description, struct error *why)
{
	return json_add(run->own_tools, NULL,
			json_parse(description, strlen(description), JSON_STRICT, why));
}

static int offer_delegate(struct run *run, struct error *why)
{
	const struct strings *agents = &run->settings->delegates;
	cJSON *tool = offer(run, delegate_tool, why);

	if (!tool || agents->count == 0)
		return tool ? 0 : -1;
	cJSON *properties = (cJSON *)json_get(json_get(tool, "parameters"), "properties");
	cJSON *agent = json_add_object(properties, "agent");

	json_add_string(agent, "type", "string");
	json_add_string(agent, "description", "Who does it. Default: " OWN_AGENT ", one like you.");
	cJSON *names = json_add_array(agent, "enum");

	json_add_string(names, NULL, OWN_AGENT);
	for (size_t i = 0; i < agents->count; i++)
		json_add_string(names, NULL, agents->items[i]);
	return 0;
}

int choose_own_tools(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	const struct strings *named = &settings->tools.plugins;
	bool delegates = strings_contain(named, "delegate") || settings->delegates.count > 0;

	if (run->own_tools)
		return 0;
	run->own_tools = cJSON_CreateArray();
	if (delegates && settings->delegate_depth > 0 && offer_delegate(run, why) < 0)
		return -1;
	if ((run->desk || strings_contain(named, "ask_user")) && !offer(run, ask_user_tool, why))
		return -1;
	return offer(run, give_up_tool, why) ? 0 : -1;
}

const cJSON *offers_tool(const struct run *run, const char *name)
{
	JSON_EACH(tool, run->own_tools)
		if (json_member_is(tool, "name", name))
			return tool;
	return NULL;
}
