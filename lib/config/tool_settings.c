#include "config/tool_settings.h"

#define AT(field) offsetof(struct tool_settings, field)

const struct option_spec tool_options[] = {
	{ "cwd", "DIR", OPTION_TEXT, AT(cwd), "the workspace (default: the current directory)",
	  SCOPE_FLAG, TRAIT_PATH | TRAIT_COMMON },
	{ "sandbox", SANDBOX_MODE_NAMES, OPTION_CHOICE, AT(mode),
	  "what tools may touch (default: workspace)", SCOPE_LOWER, TRAIT_COMMON },
	{ "writable", "PATH", OPTION_LIST, AT(writable),
	  "let tools write this path, not the workspace", SCOPE_TRUSTED, TRAIT_PATH },
	{ "readable", "PATH", OPTION_LIST, AT(readable), "let tools read this too", SCOPE_TRUSTED,
	  TRAIT_PATH },
	{ "hide", "PATH", OPTION_LIST, AT(hide), "hide this path from tools", SCOPE_TIGHTEN,
	  TRAIT_PATH },
	{ "protect", "PATH|GLOB", OPTION_LIST, AT(protect), "keep this read-only to the model",
	  SCOPE_TRUSTED, TRAIT_PATH | TRAIT_COMMON },
	{ "allow-host", "HOST[:PORT]", OPTION_LIST, AT(allow_hosts), "let commands reach this host",
	  .traits = TRAIT_COMMON },
	{ "network", NULL, OPTION_SWITCH, AT(network), "let commands use the network" },
	{ "env", "NAME[=VALUE]", OPTION_LIST, AT(env), "give tools this variable",
	  .traits = TRAIT_COMMON },
	{ "plugin", "NAME|PATH", OPTION_LIST, AT(plugins), "add the tools of a plugin",
	  SCOPE_TRUSTED, TRAIT_PATH },
	{ "skill", "PATH", OPTION_LIST, AT(skills), "offer the skills in a directory or archive",
	  SCOPE_TRUSTED, TRAIT_PATH },
	{ "no-skills", NULL, OPTION_SWITCH, AT(no_skills),
	  "do not search the usual skill directories", SCOPE_TIGHTEN },
	{ "tool-timeout", "D", OPTION_DURATION, AT(tool_timeout),
	  "the most a call or check may take (default: 10m)", SCOPE_LOWER },
	{ "max-memory", "SIZE", OPTION_SIZE, AT(max_memory),
	  "the most memory that commands may use, as in 4G" },
	{ "keep-jobs", NULL, OPTION_SWITCH, AT(keep_jobs),
	  "with --sandbox none: leave background jobs running at the end", SCOPE_FLAG },
	{ "scratch", NULL, OPTION_SWITCH, AT(scratch),
	  "work on a private copy, and give the changes as a patch", SCOPE_FLAG,
	  TRAIT_ONE_TURN | TRAIT_NO_DELEGATE | TRAIT_NO_GRAPH },
	{ "track-reads", NULL, OPTION_SWITCH, AT(track_reads),
	  "report each file that tools and commands read", SCOPE_FLAG,
	  TRAIT_ONE_TURN | TRAIT_NO_BRIDGE },
	{ 0 },
};

const struct option_spec run_file_options[] = {
	{ "run-file", "PATH", OPTION_LIST, AT(run_files),
	  "a file of the run, protected as git's hooks are" },
	{ "hide-from-model", "PATH", OPTION_LIST, AT(hidden_from_model),
	  "as --hide, but checks can still read it" },
	{ "keep-patch", "FILE", OPTION_TEXT, AT(kept_patch),
	  "with --scratch: start from this patch, and keep it current" },
	{ 0 },
};

int tool_settings_check(const struct tool_settings *settings, struct error *why)
{
	if (settings->keep_jobs && settings->mode != SANDBOX_NONE)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--keep-jobs needs --sandbox none, since a sandbox ends with the run");
	if (settings->kept_patch && !settings->scratch)
		return error_set(why, FAULT_BAD_INVOCATION, "--keep-patch needs --scratch");
	return 0;
}

struct sandbox_request tool_sandbox_request(const struct tool_settings *settings)
{
	return (struct sandbox_request){ .cwd = settings->cwd,
					 .mode = settings->mode,
					 .writable = &settings->writable,
					 .readable = &settings->readable,
					 .hide = &settings->hide,
					 .hide_from_model = &settings->hidden_from_model,
					 .protect = &settings->protect,
					 .run_files = &settings->run_files,
					 .env = &settings->env,
					 .allow_hosts = &settings->allow_hosts,
					 .max_memory = settings->max_memory,
					 .network = settings->network,
					 .is_for_copy = settings->scratch };
}
