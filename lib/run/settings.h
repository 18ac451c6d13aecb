/* The flags of agent-run. */
#pragma once

#include "policy/settings.h"
#include "provider/provider.h"
#include "session/session.h"
#include "toolhost/settings.h"

struct run_settings {
	char *model, *base_url, *effort, *fallback_model, *config;
	bool model_by_flag, effort_by_flag; /* so that they outrank the stream's options */
	struct provider_config providers;

	int64_t timeout_ms, idle_ms, max_steps, max_output_tokens, retries;
	int64_t max_total_tokens, context_window;
	int64_t max_cost; /* in millionths of a dollar */

	struct strings checks;
	int64_t max_fixes;

	struct policy policy;
	struct tool_settings tools;
	struct strings tool_servers, mcp_configs;
	bool no_tools;

	char *journal, *session;
	bool continues, no_session;
	enum if_running if_running;

	bool no_deltas;
	char *trace;
};

/* Takes them from the command line, the environment, config files and the defaults.
 * Returns as options_parse. Release them whatever it returns. */
int run_settings_read(struct run_settings *settings, char *const *argv, struct error *why);
void run_settings_release(struct run_settings *settings);
