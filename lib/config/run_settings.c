#include "config/run_settings.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "config/hook_scripts.h"
#include "config/piped.h"

#define SYSTEM_PROMPT_MAX (100 * MIB)
#define AT(field) offsetof(struct run_settings, field)

/* The usual sets of traits. */
enum {
	PROMPT_FILE = TRAIT_PATH | TRAIT_INPUT | TRAIT_OWN,
	RUN_FILE = TRAIT_PATH | TRAIT_PROTECTED,
	SETTINGS_FILE = RUN_FILE | TRAIT_INPUT | TRAIT_WATCHED,
};

static const struct option_spec model_options[] = {
	{ "model", "PROVIDER/NAME", OPTION_TEXT, AT(model), "the model (or AGENT_MODEL)",
	  .traits = TRAIT_COMMON },
	{ "base-url", "URL", OPTION_TEXT, AT(base_url),
	  "its server, up to the API's version (or AGENT_BASE_URL)" },
	{ "effort", "LEVEL", OPTION_TEXT, AT(effort), "how much it reasons: low, medium, high..." },
	{ "fallback-model", "PROVIDER/NAME", OPTION_TEXT, AT(fallback_model),
	  "go on with this if the model is unavailable or refuses" },
	{ "escalate-to", "PROVIDER/NAME", OPTION_TEXT, AT(escalate_to),
	  "go on with this if the model cannot do the job", SCOPE_TRUSTED, TRAIT_OWN },
	{ "price", "[MODEL=]IN,OUT", OPTION_LIST, AT(prices),
	  "its price, in dollars for a million tokens", SCOPE_FLAG },
	{ "config", "FILE", OPTION_TEXT, AT(config), "read settings from this file too", SCOPE_FLAG,
	  SETTINGS_FILE },
	{ "profile", "NAME", OPTION_TEXT, AT(profile), "use this profile of the config",
	  SCOPE_FLAG },
	{ 0 },
};

static const struct option_spec system_options[] = {
	{ "system-prompt", "TEXT", OPTION_TEXT, AT(system_prompt.text), "use this in place of ours",
	  SCOPE_TRUSTED, TRAIT_OWN },
	{ "system-prompt-file", "FILE", OPTION_TEXT, AT(system_prompt.file),
	  "the same, from a file", SCOPE_TRUSTED, PROMPT_FILE },
	{ "append-system-prompt", "TEXT", OPTION_TEXT, AT(appended_prompt.text), "add this to it",
	  SCOPE_TRUSTED, TRAIT_OWN },
	{ "append-system-prompt-file", "FILE", OPTION_TEXT, AT(appended_prompt.file),
	  "the same, from a file", SCOPE_TRUSTED, PROMPT_FILE },
	{ 0 },
};

/* A checkout may not lower --idle-timeout or --context-window: the retries and compactions that
 * follow would raise the bill. */
static const struct option_spec limit_options[] = {
	{ "timeout", "D", OPTION_DURATION, AT(timeout_ms), "end the run after this long, as in 10m",
	  SCOPE_LOWER, TRAIT_COMMON },
	{ "idle-timeout", "D", OPTION_DURATION, AT(idle_ms),
	  "give up on a silent request (default: 10m)" },
	{ "max-steps", "N", OPTION_POSITIVE, AT(max_steps),
	  "make at most N requests (default: 200)", SCOPE_LOWER, TRAIT_COMMON },
	{ "max-total-tokens", "N", OPTION_POSITIVE, AT(max_total_tokens),
	  "make no request after N tokens", SCOPE_LOWER, TRAIT_NO_BRIDGE },
	{ "max-cost", "USD", OPTION_MONEY, AT(max_cost), "make no request after spending this",
	  SCOPE_LOWER, TRAIT_NO_BRIDGE | TRAIT_COMMON },
	{ "budget", "FILE", OPTION_TEXT, AT(budget),
	  "share the limits in this file with other runs", SCOPE_TRUSTED,
	  RUN_FILE | TRAIT_WATCHED | TRAIT_NO_BRIDGE },
	{ "context-window", "TOKENS", OPTION_POSITIVE, AT(context_window),
	  "compact the conversation to stay within this" },
	{ "max-output-tokens", "N", OPTION_POSITIVE, AT(max_output_tokens), "cap each reply",
	  SCOPE_LOWER_IF_SET },
	{ "retries", "N", OPTION_COUNT, AT(retries),
	  "repeat a failed request (default: 4; overloads for 10m)", SCOPE_LOWER },
	{ 0 },
};

static const struct option_spec done_options[] = {
	{ "check", "COMMAND", OPTION_LIST, AT(checks),
	  "a command that must pass before the run succeeds", SCOPE_TRUSTED,
	  TRAIT_OWN | TRAIT_COMMON },
	{ "may-change", "PATH|GLOB", OPTION_LIST, AT(may_change),
	  "the job may change this test or script of the check", SCOPE_TRUSTED, TRAIT_OWN },
	{ "held-out", "DIR", OPTION_TEXT, AT(held_out),
	  "tests that must pass, and that the model never sees", SCOPE_TRUSTED,
	  TRAIT_PATH | TRAIT_OWN },
	{ "no-config-checks", NULL, OPTION_SWITCH, AT(no_config_checks),
	  "leave out the checks that a config names", SCOPE_FLAG },
	{ "max-fixes", "N", OPTION_COUNT, AT(max_fixes),
	  "send a rejected answer back N times (default: 3)", SCOPE_LOWER },
	{ 0 },
};

static const struct option_spec permission_options[] = {
	{ "permission", PERMISSION_MODE_NAMES, OPTION_CHOICE, AT(policy.mode),
	  "which calls may run (default: smart)", SCOPE_LOWER },
	{ "allow", "RULE", OPTION_LIST, AT(policy.allow), "permit TOOL or TOOL:PATTERN" },
	{ "deny", "RULE", OPTION_LIST, AT(policy.deny), "refuse it, whatever is allowed",
	  SCOPE_TIGHTEN, TRAIT_NO_BRIDGE },
	{ "policy", "FILE", OPTION_TEXT, AT(policy.file),
	  "read an allowlist and limits from this file", SCOPE_TRUSTED, SETTINGS_FILE },
	{ "max-denials", "N", OPTION_POSITIVE, AT(policy.max_denials),
	  "end the run at N refusals in a row (default: 3)", SCOPE_LOWER },
	{ 0 },
};

static const struct option_spec hook_options[] = {
	{ "before-call", "COMMAND", OPTION_LIST, AT(before_call),
	  "run this on each tool call, and refuse it if that fails", SCOPE_TRUSTED,
	  TRAIT_NO_BRIDGE },
	{ "after-change", "COMMAND", OPTION_LIST, AT(after_change),
	  "run this on the files that a step changed", SCOPE_TRUSTED, TRAIT_NO_BRIDGE },
	{ 0 },
};

static const struct option_spec tool_server_options[] = {
	{ "tool-server", "COMMAND", OPTION_LIST, AT(tool_servers),
	  "take tools from this, not from agent-tools", SCOPE_TRUSTED, TRAIT_NO_BRIDGE },
	{ "mcp-config", "FILE", OPTION_LIST, AT(mcp_configs), "add the tools of these MCP servers",
	  SCOPE_TRUSTED, SETTINGS_FILE | TRAIT_COMMON },
	{ "delegate-to", "NAME", OPTION_LIST, AT(delegates),
	  "let the model hand tasks to this agent of agent-bridge" },
	{ "delegate-depth", "N", OPTION_COUNT, AT(delegate_depth),
	  "how many levels of delegates (default: 1)", SCOPE_LOWER },
	{ "ask-timeout", "D", OPTION_DURATION, AT(ask_timeout_ms),
	  "how long a person has to answer (default: 1h)", SCOPE_LOWER },
	{ "no-tools", NULL, OPTION_SWITCH, AT(no_tools), "give the model no tools", SCOPE_TIGHTEN },
	{ 0 },
};

static const struct option_spec session_options[] = {
	{ "journal", "FILE", OPTION_TEXT, AT(journal),
	  "store the run here, and resume it if it is unfinished", SCOPE_FLAG,
	  RUN_FILE | TRAIT_ONE_TURN | TRAIT_SESSION | TRAIT_OWN },
	{ "session", "ID", OPTION_TEXT, AT(session), "continue this session, or start it",
	  SCOPE_FLAG, TRAIT_SESSION | TRAIT_OWN },
	{ "continue", NULL, OPTION_SWITCH, AT(continues), "continue the workspace's latest session",
	  SCOPE_FLAG, TRAIT_SESSION | TRAIT_OWN | TRAIT_COMMON },
	{ "no-session", NULL, OPTION_SWITCH, AT(no_session), "store nothing" },
	{ "no-snapshot", NULL, OPTION_SWITCH, AT(no_snapshot),
	  "keep nothing to undo the run from" },
	{ "if-running", IF_RUNNING_NAMES, OPTION_CHOICE, AT(if_running),
	  "if another run has the session (default: fail)" },
	{ 0 },
};

static const struct option_spec build_options[] = {
	{ "cache", "DIR", OPTION_TEXT, AT(cache), "keep the model's replies here, and reuse them",
	  SCOPE_TRUSTED, RUN_FILE },
	{ "replay", "STREAM", OPTION_TEXT, AT(replay), "take the replies from this recording",
	  SCOPE_FLAG, RUN_FILE | TRAIT_INPUT | TRAIT_ONE_TURN | TRAIT_NO_DELEGATE },
	{ "run-file", "PATH", OPTION_LIST, AT(run_files),
	  "protect this from tools, as the journal is", SCOPE_FLAG, RUN_FILE },
	{ 0 },
};

static const struct option_spec stream_options[] = {
	{ "no-deltas", NULL, OPTION_SWITCH, AT(no_deltas), "write whole messages only",
	  SCOPE_ANYONE },
	{ "trace", "FILE", OPTION_TEXT, AT(trace), "record requests and replies, keys masked",
	  SCOPE_TRUSTED, RUN_FILE | TRAIT_OWN },
	{ 0 },
};

/* For agent-run alone. */
static const struct option_spec embedding_options[] = {
	{ "duplex", NULL, OPTION_SWITCH, AT(duplex),
	  "keep stdin open, for turns, approvals and answers", SCOPE_FLAG },
	{ "child-of", "SESSION", OPTION_TEXT, AT(parent_session),
	  "be a delegate: take only the model from a config", SCOPE_FLAG },
	{ 0 },
};

/* What a parent has worked out, and no flag or config key can say. */
static const struct option_spec resolved_options[] = {
	{ "resolved", NULL, OPTION_SWITCH, AT(is_resolved) },
	{ "config-layers", "JSON", OPTION_TEXT, AT(layers_text) },
	{ "base-url-by-flag", NULL, OPTION_SWITCH, AT(providers.base_url_by_flag) },
	{ "model-by-flag", NULL, OPTION_SWITCH, AT(model_by_flag) },
	{ "effort-by-flag", NULL, OPTION_SWITCH, AT(effort_by_flag) },
	{ "sandbox-by-flag", NULL, OPTION_SWITCH, AT(sandbox_by_flag) },
	{ "retries-set", NULL, OPTION_SWITCH, AT(has_set_retries) },
	{ "replay-name", "NAME", OPTION_TEXT, AT(replay_name) },
	{ "snapshot", "ID", OPTION_TEXT, AT(snapshot), .traits = TRAIT_OWN },
	{ "no-instructions", NULL, OPTION_SWITCH, AT(no_instructions) },
	{ "mcp-keep-going", NULL, OPTION_SWITCH, AT(mcp_keep_going) },
	{ "hook-script", "PATH", OPTION_LIST, AT(hook_scripts) },
	{ "hook-digest", "SHA256", OPTION_LIST, AT(hook_digests) },
	{ "hide-from-model", "PATH", OPTION_LIST, AT(tools.hidden_from_model) },
	{ 0 },
};

void run_settings_groups(const struct run_settings *values,
			 struct option_group groups[RUN_GROUPS_MAX])
{
	struct run_settings *settings = (struct run_settings *)values;
	const struct option_group ours[RUN_GROUPS_MAX] = {
		{ "Model", model_options, settings },
		{ "System prompt", system_options, settings },
		{ "Limits", limit_options, settings },
		{ "When it is done", done_options, settings },
		{ "Workspace and sandbox", tool_options, &settings->tools },
		{ "Permission", permission_options, settings },
		{ "Hooks", hook_options, settings },
		{ "Tools", tool_server_options, settings },
		{ "Sessions", session_options, settings },
		{ "Builds", build_options, settings },
		{ "Stream", stream_options, settings },
	};

	memcpy(groups, ours, sizeof ours);
}

/* Those, and the groups that only agent-run takes. */
static void all_groups(const struct run_settings *settings,
		       struct option_group groups[RUN_GROUPS_MAX])
{
	run_settings_groups(settings, groups);
	while (groups->specs)
		groups++;
	groups[0] = (struct option_group){ "Embedding", embedding_options, (void *)settings };
	groups[1] = (struct option_group){ NULL, resolved_options, (void *)settings };
}

void run_settings_init(struct run_settings *settings, struct option_group groups[RUN_GROUPS_MAX])
{
	run_settings_groups(settings, groups);
	*settings = (struct run_settings){ .idle_ms = 10 * MINUTE_MS,
					   .ask_timeout_ms = 60 * MINUTE_MS,
					   .delegate_depth = 1,
					   .max_steps = MAX_STEPS_DEFAULT,
					   .retries = 4,
					   .max_fixes = 3,
					   .policy = POLICY_DEFAULT,
					   .tools = TOOL_SETTINGS_DEFAULT };
}

static int check_forms(const struct prompt_text *prompt, const char *flag, struct error *why)
{
	if (prompt->text && prompt->file)
		return error_set(why, FAULT_BAD_INVOCATION, "give only one of --%s and --%s-file",
				 flag, flag);
	return 0;
}

static bool has_flag(struct option_group *groups, const char *name)
{
	struct option_group *group;
	const struct option_spec *spec = option_find(groups, name, &group);

	return spec && option_was_given(group, spec);
}

int run_settings_configure(struct run_settings *settings, struct config_request request,
			   struct error *why)
{
	struct tool_settings *tools = &settings->tools;
	bool writes_nothing = tools->mode == SANDBOX_READONLY && tools->writable.count == 0;
	bool checks_nothing = settings->no_config_checks && settings->checks.count == 0;
	int memories = !!settings->journal + !!settings->session + settings->continues;

	if (memories + settings->no_session > 1)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"give only one of --journal, --session, --continue and --no-session");
	if (check_forms(&settings->system_prompt, "system-prompt", why) < 0 ||
	    check_forms(&settings->appended_prompt, "append-system-prompt", why) < 0)
		return -1;
	settings->model_by_flag = settings->model != NULL;
	settings->effort_by_flag = settings->effort != NULL;
	settings->sandbox_by_flag = has_flag(request.groups, "sandbox");
	settings->providers =
		(struct provider_config){ cJSON_CreateArray(), settings->base_url != NULL };
	request.workspace = tools->cwd ?: ".";
	request.checkout_hides = &tools->hidden_from_model;
	request.named = settings->config;
	request.profile = settings->profile;
	request.layers = settings->providers.layers;
	AUTO_JSON cJSON *origins = cJSON_CreateObject();

	request.origins = request.origins ?: origins;
	if (config_apply(&request, why) < 0)
		return -1;
	settings->has_set_retries = json_get(request.origins, "retries") != NULL;
	/* These flags outrank another key of the config, too. */
	settings->no_session = settings->no_session && memories == 0;
	if (writes_nothing)
		strings_release(&tools->writable);
	if (checks_nothing)
		strings_release(&settings->checks);
	return tool_settings_check(tools, why);
}

static int read_prompt(struct prompt_text *prompt, const char *flag, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	if (path_is_stdin(prompt->file))
		return error_set(why, FAULT_BAD_INVOCATION, "--%s-file needs a file, not stdin",
				 flag);
	if (prompt->file && file_read_text(prompt->file, &text, SYSTEM_PROMPT_MAX, why) < 0)
		return error_prefix(why, "--%s-file", flag);
	if (prompt->file)
		prompt->text = buf_detach(&text);
	if (!prompt->text)
		return 0;
	if (text_is_blank(prompt->text))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--%s is empty; give it text, or leave it out", flag);
	return text_check(prompt->text, strlen(prompt->text), why) < 0 ?
		       error_prefix(why, "--%s", flag) :
		       0;
}

int run_settings_read_files(struct run_settings *settings, struct option_group *groups,
			    struct error *why)
{
	if (read_prompt(&settings->system_prompt, "system-prompt", why) < 0 ||
	    read_prompt(&settings->appended_prompt, "append-system-prompt", why) < 0 ||
	    hook_scripts_pin(settings, why) < 0)
		return -1;
	return policy_complete(&settings->policy, groups, why);
}

int run_settings_resolve(struct run_settings *settings, struct config_request request,
			 struct error *why)
{
	settings->replay_name = settings->replay ? xstrdup(settings->replay) : NULL;
	if (keep_piped_files(settings, why) < 0 ||
	    run_settings_configure(settings, request, why) < 0)
		return -1;
	return run_settings_read_files(settings, request.groups, why);
}

/* --child-of: a config may choose the model, and adds nothing to the other flags. */
static int resolve_model_only(struct run_settings *settings, struct option_group *groups,
			      struct error *why)
{
	AUTO(run_settings_release) struct run_settings ignored;
	struct option_group mixed[RUN_GROUPS_MAX];

	run_settings_init(&ignored, mixed);
	mixed[0] = groups[0];
	if (run_settings_configure(settings, (struct config_request){ .groups = mixed }, why) < 0)
		return -1;
	settings->sandbox_by_flag = has_flag(groups, "sandbox");
	settings->has_set_retries = has_flag(groups, "retries");
	return run_settings_read_files(settings, groups, why);
}

int run_settings_read(struct run_settings *settings, char *const *argv, struct error *why)
{
	struct option_group groups[RUN_GROUPS_MAX];
	const struct command command = {
		.usage = "[OPTION]... <EVENTS",
		.summary =
			"Asks a model, runs the tools that it calls, and goes on until it is done.",
		.example = "agent-prompt task.txt | agent-run --check 'make test' | agent-render",
		.groups = groups,
	};

	run_settings_init(settings, groups);
	all_groups(settings, groups);
	int status = options_parse(&command, argv, why);

	if (status != 0)
		return status;
	if (settings->is_resolved) {
		const char *layers = settings->layers_text ?: "[]";

		settings->providers.layers = json_parse(layers, strlen(layers), JSON_ENVELOPE, why);
		return settings->providers.layers ? 0 : -1;
	}
	if (settings->parent_session)
		return resolve_model_only(settings, groups, why);
	return run_settings_resolve(settings, (struct config_request){ .groups = groups }, why);
}

void run_settings_to_flags(const struct run_settings *settings, unsigned withheld,
			   struct strings *flags)
{
	AUTO_FREE char *layers = json_print(settings->providers.layers);
	struct run_settings resolved = *settings;
	struct option_group groups[RUN_GROUPS_MAX];

	resolved.is_resolved = true;
	resolved.layers_text = layers;
	all_groups(&resolved, groups);
	EACH_OPTION(group, spec, groups)
		if (!(spec->traits & withheld))
			option_to_argv(spec, group->settings, flags);
}

const char *run_settings_find(const struct run_settings *settings, unsigned traits)
{
	struct option_group groups[RUN_GROUPS_MAX];

	run_settings_groups(settings, groups);
	const struct option_spec *spec = options_find_set(groups, traits);

	return spec ? spec->name : NULL;
}

void run_settings_values(const struct run_settings *settings, unsigned traits,
			 struct strings *values)
{
	struct option_group groups[RUN_GROUPS_MAX];

	run_settings_groups(settings, groups);
	EACH_OPTION(group, spec, groups)
		if (spec->traits & traits)
			option_values(spec, group->settings, values);
}

void run_settings_release(struct run_settings *settings)
{
	struct option_group groups[RUN_GROUPS_MAX];

	all_groups(settings, groups);
	for (const struct option_group *group = groups; group->specs; group++)
		options_release(group->specs, group->settings);
	json_release(&settings->providers.layers);
}
