/*
 * The flags of agent-run, which the programs that start it take too. The program that the user
 * started resolves them, once. A child gets the outcome, and reads no config:
 *
 *	run_settings_init(&settings, groups);
 *	options_parse(&command, argv, why);
 *	run_settings_resolve(&settings, request, why);
 *
 *	struct run_settings changed = settings;		a shallow copy, which is not released
 *	changed.timeout_ms = time_left;
 *	run_settings_to_flags(&changed, 0, &flags);
 *	event_child_start(&child, "agent-run", &flags, why);
 */
#pragma once

#include "config/config.h"
#include "config/tool_settings.h"
#include "policy/settings.h"
#include "provider/provider.h"
#include "store/session.h"

/* Given in one form or the other. Once the file is read, `text` has its contents. */
struct prompt_text {
	char *text, *file;
};

struct run_settings {
	char *model, *base_url, *effort, *fallback_model, *escalate_to, *config, *profile;
	bool model_by_flag, effort_by_flag; /* so that they outrank the stream's options */
	struct provider_config providers;
	struct strings prices; /* config_apply makes them a layer of `providers` */
	struct prompt_text system_prompt, appended_prompt;

	int64_t timeout_ms, idle_ms, max_steps, max_output_tokens, retries;
	bool has_set_retries; /* by a flag or a config; then overloads count against it too */
	int64_t max_total_tokens, context_window;
	int64_t max_cost; /* in millionths of a dollar */

	struct strings checks, may_change;
	char *held_out;
	int64_t max_fixes;
	bool no_config_checks;

	struct strings before_call, after_change;
	struct strings hook_scripts, hook_digests; /* see config/hook_scripts.h */

	struct policy policy;
	struct tool_settings tools;
	bool sandbox_by_flag; /* so that a tool server must give even the default mode */
	struct strings tool_servers, mcp_configs;
	bool mcp_keep_going; /* an MCP server that does not start is left out */
	struct strings delegates;
	int64_t delegate_depth, ask_timeout_ms;
	bool no_tools;

	char *journal, *session;
	bool continues, no_session, no_snapshot;
	enum if_running if_running;

	char *cache, *replay, *budget;
	struct strings run_files;

	bool no_deltas;
	char *trace;

	bool duplex;
	char *parent_session;

	bool no_instructions; /* the workspace's AGENTS.md files stay out of the system prompt */
	char *snapshot;	      /* a parent's, against which the checks are proved */
	char *replay_name; /* what messages call the recording, which may be a copy or an extract */
	bool is_resolved;  /* by a parent */
	char *layers_text; /* providers.layers, on their way from that parent */
};

/* Takes them from the command line, the environment, config files and the defaults.
 * Returns as options_parse. Release them whatever it returns. */
int run_settings_read(struct run_settings *settings, char *const *argv, struct error *why);
void run_settings_release(struct run_settings *settings);

/* The steps of run_settings_read, for a program with a command line of its own. */

enum { RUN_GROUPS_MAX = 16, MAX_STEPS_DEFAULT = 200 };

/* Sets the defaults, and gives the list of groups for options_parse. */
void run_settings_init(struct run_settings *settings, struct option_group groups[RUN_GROUPS_MAX]);
/* Gives that list alone, for settings that have their values. */
void run_settings_groups(const struct run_settings *settings,
			 struct option_group groups[RUN_GROUPS_MAX]);
/* Applies the environment and the config files, and reads the files that hold further settings.
 * Of the request, the caller sets `groups`, and may set `origins` and `ignores_checkout`. */
int run_settings_resolve(struct run_settings *settings, struct config_request request,
			 struct error *why);

/* Adds the flags that give a child agent-run these resolved settings, less those with a trait that
 * is withheld. The flags can be passed only by --settings-fd. */
void run_settings_to_flags(const struct run_settings *settings, unsigned withheld,
			   struct strings *flags);
/* The name of the first option that is set and has one of these traits; or NULL. */
const char *run_settings_find(const struct run_settings *settings, unsigned traits);
/* Adds the values of all options that have one of these traits. */
void run_settings_values(const struct run_settings *settings, unsigned traits,
			 struct strings *values);

/* The last two steps of run_settings_resolve, for `status`, which tells their effects apart. */
int run_settings_configure(struct run_settings *settings, struct config_request request,
			   struct error *why);
int run_settings_read_files(struct run_settings *settings, struct option_group *groups,
			    struct error *why);
