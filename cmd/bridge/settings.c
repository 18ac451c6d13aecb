#include "bridge/settings.h"

#include "base/text.h"
#include "client/prove_client.h"

#define AT(field) offsetof(struct bridge_settings, field)

static const struct option_spec agent_options[] = {
	{ "list", NULL, OPTION_SWITCH, AT(list), "show what each adapter can do, and its program" },
	{ "bin", "PATH", OPTION_TEXT, AT(bin), "the CLI's program (default: found in PATH)" },
	{ "model", "NAME", OPTION_TEXT, AT(model), "the model, as the CLI names it" },
	{ "session", "ID", OPTION_TEXT, AT(session), "continue this session of the CLI" },
	{ "cwd", "DIR", OPTION_TEXT, AT(tools.cwd),
	  "the workspace (default: the current directory)" },
	{ "env", "NAME[=VALUE]", OPTION_LIST, AT(tools.env), "give the CLI this variable" },
	{ "config", "FILE", OPTION_TEXT, AT(config), "read adapters from this config too" },
	{ "profile", "NAME", OPTION_TEXT, AT(profile), "and from this profile of the config" },
	{ 0 },
};

static const struct option_spec guard_options[] = {
	{ "timeout", "D", OPTION_DURATION, AT(timeout_ms),
	  "end the run after this long (default: 10m)" },
	{ "max-steps", "N", OPTION_POSITIVE, AT(max_steps), "stop after N model requests" },
	{ "allow", "TOOL", OPTION_LIST, AT(allow), "offer only the tools named; * approves all" },
	{ "sandbox", SANDBOX_MODE_NAMES, OPTION_CHOICE, AT(tools.mode), "what it may touch" },
	{ "max-memory", "SIZE", OPTION_SIZE, AT(tools.max_memory),
	  "the most memory that the CLI, or a check, may use" },
	{ "writable", "PATH", OPTION_LIST, AT(tools.writable),
	  "let it write this directory, not the workspace" },
	{ "readable", "PATH", OPTION_LIST, AT(tools.readable), "let it read this too" },
	{ "hide", "PATH", OPTION_LIST, AT(tools.hide), "keep this from its sight" },
	{ "protect", "PATH|GLOB", OPTION_LIST, AT(tools.protect), "keep this read-only to it" },
	{ 0 },
};

static const struct option_spec outcome_options[] = {
	{ "schema", "FILE", OPTION_TEXT, AT(schema), "the answer must be JSON of this schema" },
	{ "check", "COMMAND", OPTION_LIST, AT(checks), "the job is done only when this passes" },
	{ "may-change", "PATH|GLOB", OPTION_LIST, AT(may_change),
	  "the job may change this test or script of the check" },
	{ "held-out", "DIR", OPTION_TEXT, AT(held_out),
	  "tests that must pass, and that it never sees" },
	{ "max-fixes", "N", OPTION_COUNT, AT(max_fixes),
	  "how often it may try again after either (default: 3)" },
	{ "no-snapshot", NULL, OPTION_SWITCH, AT(no_snapshot),
	  "keep nothing to undo the run from" },
	{ "trace", "FILE", OPTION_TEXT, AT(trace), "keep the CLI's raw output, keys masked" },
	{ "log", "FILE", OPTION_TEXT, AT(log), "add a line about the run, with no content" },
	{ 0 },
};

/* What agent-run tells a delegate. */
static const struct option_spec parent_options[] = {
	{ "config-layers", "JSON", OPTION_TEXT, AT(config_layers) },
	{ "hide-from-model", "PATH", OPTION_LIST, AT(tools.hidden_from_model) },
	{ 0 },
};

static int refuse_empty_values(const struct option_group *group, struct error *why)
{
	for (const struct option_spec *spec = group->specs; spec->name; spec++) {
		const void *field = (const char *)group->settings + spec->offset;

		if ((spec->kind == OPTION_TEXT && text_equal(*(char *const *)field, "")) ||
		    (spec->kind == OPTION_LIST && strings_contain(field, "")))
			return error_set(why, FAULT_BAD_INVOCATION,
					 "--%s is empty; is a variable unset?", spec->name);
	}
	return 0;
}

bool bridge_settings_name_paths(const struct bridge_settings *settings)
{
	const struct tool_settings *tools = &settings->tools;

	return tools->writable.count || tools->readable.count || tools->hide.count ||
	       tools->hidden_from_model.count || tools->protect.count || settings->held_out;
}

static void choose_sandbox_mode(struct bridge_settings *settings, struct option_group *groups)
{
	struct option_group *group;
	const struct option_spec *spec = option_find(groups, "sandbox", &group);

	settings->has_mode = option_was_given(group, spec) || bridge_settings_name_paths(settings);
	if (!settings->has_mode)
		settings->tools.mode = SANDBOX_NONE;
}

static int hide_held_out(struct bridge_settings *settings, struct error *why)
{
	struct run_settings run = { .checks = settings->checks,
				    .held_out = settings->held_out,
				    .tools = settings->tools };
	int status = prove_hide_held_out(&run, why);

	settings->held_out = run.held_out;
	settings->tools = run.tools;
	return status;
}

int bridge_settings_read(struct bridge_settings *settings, char *const *argv, struct error *why)
{
	struct option_group groups[] = { { "The agent", agent_options, settings },
					 { "Guards", guard_options, settings },
					 { "The outcome", outcome_options, settings },
					 { NULL, parent_options, settings },
					 { 0 } };
	const struct command command = {
		.usage = "NAME [OPTION]... | --list",
		.summary = "Stands where agent-run stands, and has another agent CLI do the work.",
		.example =
			"agent-prompt task.txt | agent-bridge codex --sandbox workspace | agent-render",
		.groups = groups,
		.operands = &settings->operands,
	};

	*settings = (struct bridge_settings){ .tools = TOOL_SETTINGS_DEFAULT, .max_fixes = 3 };
	int status = options_parse(&command, argv, why);

	if (status != 0)
		return status;
	if (settings->operands.count > 1 || (settings->operands.count == 0 && !settings->list))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "name one agent, and pipe the prompt in; see agent-bridge --list");
	settings->name = settings->operands.count ? settings->operands.items[0] : NULL;
	choose_sandbox_mode(settings, groups);
	for (const struct option_group *group = groups; group->specs; group++)
		if (refuse_empty_values(group, why) < 0)
			return -1;
	if (hide_held_out(settings, why) < 0)
		return -1;
	strings_add_all(&settings->hidden_from_checks, &settings->tools.hide);
	strings_add_all(&settings->tools.hide, &settings->tools.hidden_from_model);
	return verifier_accept_checks(&settings->checks, why);
}

void bridge_settings_release(struct bridge_settings *settings)
{
	options_release(agent_options, settings);
	options_release(guard_options, settings);
	options_release(outcome_options, settings);
	options_release(parent_options, settings);
	strings_release(&settings->hidden_from_checks);
	strings_release(&settings->operands);
}
