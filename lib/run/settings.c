#include "run/settings.h"

#include "base/clock.h"
#include "config/config.h"

#define AT(field) offsetof(struct run_settings, field)

static const struct option_spec model_options[] = {
	{ "model", "PROVIDER/NAME", OPTION_TEXT, AT(model), "the model (or AGENT_MODEL)" },
	{ "base-url", "URL", OPTION_TEXT, AT(base_url),
	  "its server, up to the API's version (or AGENT_BASE_URL)" },
	{ "effort", "LEVEL", OPTION_TEXT, AT(effort), "how much it reasons: low, medium, high...",
	  SCOPE_ANYONE },
	{ "fallback-model", "PROVIDER/NAME", OPTION_TEXT, AT(fallback_model),
	  "go on with this if the model is not to be had" },
	{ "config", "FILE", OPTION_TEXT, AT(config), "read settings from this file too",
	  SCOPE_FLAG },
	{ 0 },
};

static const struct option_spec limit_options[] = {
	{ "timeout", "D", OPTION_DURATION, AT(timeout_ms), "end the run after this long, as in 10m",
	  SCOPE_LOWER },
	{ "idle-timeout", "D", OPTION_DURATION, AT(idle_ms),
	  "give up on a silent request (default: 5m)", SCOPE_LOWER },
	{ "max-steps", "N", OPTION_POSITIVE, AT(max_steps),
	  "make at most N requests (default: 200)", SCOPE_LOWER },
	{ "max-total-tokens", "N", OPTION_POSITIVE, AT(max_total_tokens),
	  "make no request after N tokens", SCOPE_LOWER },
	{ "max-cost", "USD", OPTION_MONEY, AT(max_cost), "make no request after spending this",
	  SCOPE_LOWER },
	{ "context-window", "TOKENS", OPTION_POSITIVE, AT(context_window),
	  "compact the conversation to stay within this", SCOPE_LOWER },
	{ "max-output-tokens", "N", OPTION_POSITIVE, AT(max_output_tokens), "cap each reply",
	  SCOPE_LOWER },
	{ "retries", "N", OPTION_COUNT, AT(retries), "repeat a failed request (default: 4)",
	  SCOPE_LOWER },
	{ 0 },
};

static const struct option_spec done_options[] = {
	{ "check", "COMMAND", OPTION_LIST, AT(checks), "must pass before the run succeeds" },
	{ "max-fixes", "N", OPTION_COUNT, AT(max_fixes),
	  "send a rejected answer back N times (default: 3)", SCOPE_LOWER },
	{ 0 },
};

static const struct option_spec toolbox_options[] = {
	{ "tool-server", "COMMAND", OPTION_LIST, AT(tool_servers),
	  "take tools from this, not from agent-tools" },
	{ "mcp-config", "FILE", OPTION_LIST, AT(mcp_configs),
	  "add the tools of these MCP servers" },
	{ "no-tools", NULL, OPTION_SWITCH, AT(no_tools), "give the model no tools", SCOPE_TIGHTEN },
	{ 0 },
};

static const struct option_spec memory_options[] = {
	{ "journal", "FILE", OPTION_TEXT, AT(journal),
	  "store the run here, and resume it if it is unfinished", SCOPE_FLAG },
	{ "session", "ID", OPTION_TEXT, AT(session), "continue this session, or start it",
	  SCOPE_FLAG },
	{ "continue", NULL, OPTION_SWITCH, AT(continues), "continue the workspace's latest session",
	  SCOPE_FLAG },
	{ "no-session", NULL, OPTION_SWITCH, AT(no_session), "store nothing" },
	{ "if-running", IF_RUNNING_NAMES, OPTION_CHOICE, AT(if_running),
	  "if another run has the session (default: fail)" },
	{ 0 },
};

static const struct option_spec stream_options[] = {
	{ "no-deltas", NULL, OPTION_SWITCH, AT(no_deltas), "write whole messages only",
	  SCOPE_ANYONE },
	{ "trace", "FILE", OPTION_TEXT, AT(trace), "record requests and replies, keys masked" },
	{ 0 },
};

#define GROUPS(settings) \
	{ \
		{ "Model", model_options, settings }, { "Limits", limit_options, settings }, \
			{ "When it is done", done_options, settings }, \
			{ "Workspace and sandbox", tool_options, &(settings)->tools }, \
			{ "Permission", policy_options, &(settings)->policy }, \
			{ "Tools", toolbox_options, settings }, \
			{ "Memory", memory_options, settings }, \
			{ "Stream", stream_options, settings }, { 0 }, \
	}

int run_settings_read(struct run_settings *settings, char *const *argv, struct error *why)
{
	struct option_group groups[] = GROUPS(settings);
	const struct command command = {
		.usage = "[OPTION]... <EVENTS",
		.summary =
			"Asks a model, runs the tools that it calls, and goes on until it is done.",
		.example = "agent-prompt task.txt | agent-run --check 'make test' | agent-render",
		.groups = groups,
	};

	*settings = (struct run_settings){ .idle_ms = 5 * MINUTE_MS,
					   .max_steps = 200,
					   .retries = 4,
					   .max_fixes = 3,
					   .policy = POLICY_DEFAULT,
					   .tools = TOOL_SETTINGS_DEFAULT };
	int status = options_parse(&command, argv, why);

	if (status != 0)
		return status;
	settings->model_by_flag = settings->model != NULL;
	settings->effort_by_flag = settings->effort != NULL;
	settings->providers =
		(struct provider_config){ cJSON_CreateArray(), settings->base_url != NULL };
	int memories = !!settings->journal + !!settings->session + settings->continues;

	if (memories + settings->no_session > 1)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"give only one of --journal, --session, --continue and --no-session");
	status = config_apply(groups, settings->config, settings->tools.cwd ?: ".",
			      settings->providers.layers, why);
	settings->no_session = settings->no_session && memories == 0;
	return status < 0 ? -1 : policy_complete(&settings->policy, groups, why);
}

void run_settings_release(struct run_settings *settings)
{
	const struct option_group groups[] = GROUPS(settings);

	for (const struct option_group *group = groups; group->specs; group++)
		options_release(group->specs, group->settings);
	json_release(&settings->providers.layers);
}
