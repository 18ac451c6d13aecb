#include "bridge/guards.h"

#include "base/text.h"
#include "bridge/adapter.h"
#include "bridge/template.h"
#include "policy/rule.h"

static int check_capabilities(const cJSON *adapter, const struct bridge_settings *settings,
			      struct error *why)
{
	const struct {
		bool is_asked, is_offered;
		const char *flag, *lack;
	} options[] = {
		{ settings->model, adapter_takes(adapter, "{model}"), "--model",
		  "choice of model" },
		{ settings->session, adapter_takes(adapter, "{session}"), "--session",
		  "sessions to resume" },
		{ settings->max_steps, adapter_takes(adapter, "{max_steps}"), "--max-steps",
		  "step limit" },
		{ settings->allow.count && !strings_contain(&settings->allow, "*"),
		  adapter_right(adapter, "allow"), "--allow",
		  "allow-list that takes other tools away" },
	};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i].is_asked && !options[i].is_offered)
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"%s cannot honour %s, since it has no %s; see agent-bridge --list",
				adapter->string, options[i].flag, options[i].lack);
	return 0;
}

/* Adds the CLI's tools that one --allow names, by the CLI's name, by ours or by Claude Code's. */
static int add_allowed_tools(struct strings *chosen, const cJSON *adapter, const char *given,
			     struct error *why)
{
	const cJSON *names = json_get(adapter_right(adapter, "allow"), "names");
	AUTO_FREE char *name = xstrndup(given, strcspn(given, ":("));
	AUTO_STRINGS struct strings rules = { 0 };
	bool is_known = text_equal(given, "none");

	if (rule_parse(&rules, given, RULE_ALLOW, why) < 0)
		return error_prefix(why, "--allow '%s'", given);
	const char *rule = rules.items[0];

	if (rule_pattern(rule))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s cannot honour --allow %s, since it can be held only to "
				 "whole tools; drop the pattern, and use --sandbox or --writable",
				 adapter->string, given);
	JSON_EACH(tool, names) {
		bool is_named = json_get(names, name) ?
					text_equal(name, tool->string) :
					rule_governs(rule, RULE_ALLOW, json_string(tool) ?: "");

		is_known |= is_named;
		if (is_named && !strings_contain(chosen, tool->string))
			strings_add(chosen, tool->string);
	}
	const char *intended = is_known ? NULL : rule_resembled_tool(rule);

	if (intended && !rule_governs(rule, RULE_ALLOW, intended))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--allow '%s': no tool is named %s; did you mean %s?", given, name,
				 intended);
	if (!is_known)
		log_warn("--allow %s grants nothing: %s has no such tool", name, adapter->string);
	return 0;
}

static int choose_tools(struct buf *tools, const cJSON *adapter, const struct strings *rules,
			struct error *why)
{
	AUTO_STRINGS struct strings chosen = { 0 };

	for (size_t i = 0; i < rules->count; i++)
		if (add_allowed_tools(&chosen, adapter, rules->items[i], why) < 0)
			return -1;
	for (size_t i = 0; i < chosen.count; i++)
		buf_printf(tools, "%s%s", i > 0 ? "," : "", chosen.items[i]);
	return 0;
}

static enum confinement choose_confinement(const cJSON *adapter,
					   const struct bridge_settings *settings)
{
	if (settings->tools.mode == SANDBOX_NONE)
		return CONFINED_BY_NOBODY;
	if (adapter_right(adapter, "sandbox") && !bridge_settings_name_paths(settings))
		return CONFINED_BY_ITSELF;
	return CONFINED_BY_US;
}

int guards_settle(struct guards *guards, const cJSON *adapter,
		  const struct bridge_settings *settings, struct error *why)
{
	bool allows_all = strings_contain(&settings->allow, "*");
	bool is_listed = settings->allow.count > 0 && !allows_all;
	AUTO_BUF struct buf tools = { 0 };

	if (check_capabilities(adapter, settings, why) < 0 ||
	    (is_listed && choose_tools(&tools, adapter, &settings->allow, why) < 0))
		return -1;
	guards->confinement = choose_confinement(adapter, settings);
	/* One sandbox cannot start inside another. */
	enum sandbox_mode own_mode =
		guards->confinement == CONFINED_BY_ITSELF ? settings->tools.mode : SANDBOX_NONE;
	AUTO_FREE char *mode = option_choice_word(SANDBOX_MODE_NAMES, (int)own_mode);
	const cJSON *sandbox = settings->has_mode ? adapter_right(adapter, "sandbox") : NULL;
	const cJSON *permission = NULL;
	struct template_values values = { .tools = tools.data, .rights = &(struct strings){ 0 } };

	/* As in agent-run, whatever a sandbox confines needs no approval. */
	if (is_listed)
		permission =
			json_get(adapter_right(adapter, "allow"), tools.data ? "some" : "none");
	else if (allows_all || guards->confinement != CONFINED_BY_NOBODY)
		permission = adapter_right(adapter, "approve");
	if (template_expand(&guards->rights, json_get(sandbox, mode), &values, why) < 0)
		return -1;
	return template_expand(&guards->rights, permission, &values, why);
}
