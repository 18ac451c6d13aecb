/* The flags of a delegate, which hold it to its parent's rights, limits and deadline. The parent's
 * snapshot covers its changes. */
#include "run/delegate.h"

#include <inttypes.h>

#include "base/text.h"

/* A child waits for ever for an answer: its parent asks the person, and keeps the time. */
#define CHILD_ASK_TIMEOUT_MS (1000 * HOUR_MS)

int delegate_check_settings(const struct run *run, struct error *why)
{
	bool is_bridged = run->settings->delegates.count > 0;
	const char *obstacle = run_settings_find(
		run->settings, TRAIT_NO_DELEGATE | (is_bridged ? TRAIT_NO_BRIDGE : 0));

	if (!obstacle || !toolset_find_builtin(&run->toolset, "delegate"))
		return 0;
	return error_set(why, FAULT_BAD_INVOCATION, "%s cannot be held to --%s; leave one out",
			 is_bridged ? "the agents of --delegate-to" : "the children of delegate",
			 obstacle);
}

static void add_each(struct strings *flags, const char *flag, const struct strings *values)
{
	for (size_t i = 0; i < values->count; i++)
		strings_addf(flags, "--%s=%s", flag, values->items[i]);
}

static int64_t time_left(const struct run *run)
{
	int64_t timeout = run->settings->timeout_ms;

	return timeout ? MAX(1, run->turn.started_at + timeout - clock_ms()) : 0;
}

/* 0, which is no limit, only if there was none. */
static int64_t share_of(int64_t limit, int64_t used, size_t children)
{
	return limit ? MAX(1, (limit - used) / (int64_t)children) : 0;
}

/* What a child does not spend stays with the parent. */
static void divide_limits(const struct run *run, size_t children, struct run_settings *child)
{
	const struct usage *used = &run->replies.client.usage;

	child->timeout_ms = time_left(run);
	child->max_steps = share_of(child->max_steps, run->turn.steps + 1, children);
	child->max_total_tokens = share_of(child->max_total_tokens, usage_tokens(used), children);
	child->max_cost = share_of(child->max_cost, (int64_t)(used->cost_usd * 1e6), children);
}

static void add_run_flags(const struct run *run, size_t children, struct strings *flags)
{
	struct run_settings child = *run->settings;

	child.run_files = run->toolset.files.paths;
	child.model = (char *)run->models.of[MODEL_PRIMARY].id;
	child.effort = (char *)run->models.of[MODEL_PRIMARY].effort;
	child.parent_session = run->session.id;
	child.no_session = !run->session.file.path;
	child.no_deltas = child.no_snapshot = true;
	child.policy = run->policy;
	child.ask_timeout_ms = CHILD_ASK_TIMEOUT_MS;
	child.delegate_depth--;
	divide_limits(run, children, &child);
	run_settings_to_flags(&child, TRAIT_OWN, flags);
}

/* agent-bridge refuses whichever of these its CLI cannot honour. */
static void add_bridge_flags(const struct run *run, const char *agent, size_t children,
			     struct strings *flags)
{
	const struct run_settings *settings = run->settings;
	const struct tool_settings *tools = &settings->tools;
	AUTO_FREE char *mode = option_choice_word(SANDBOX_MODE_NAMES, (int)tools->mode);
	AUTO_FREE char *layers = json_print(settings->providers.layers);

	strings_addf(flags, "--cwd=%s", tools->cwd ?: ".");
	strings_addf(flags, "--timeout=%s",
		     duration_format(time_left(run) ?: tools->tool_timeout).text);
	if (tools->mode != SANDBOX_NONE)
		strings_addf(flags, "--sandbox=%s", mode);
	if (tools->max_memory)
		strings_addf(flags, "--max-memory=%" PRId64, tools->max_memory);
	add_each(flags, "writable", &tools->writable);
	add_each(flags, "readable", &tools->readable);
	add_each(flags, "hide", &tools->hide);
	add_each(flags, "protect", &tools->protect);
	add_each(flags, "hide-from-model", &tools->hidden_from_model);
	/* Without a sandbox, the smart mode also runs only what an allow rule names. */
	if (run->policy.mode == PERMISSION_LISTED ||
	    (run->policy.mode == PERMISSION_SMART && tools->mode == SANDBOX_NONE)) {
		strings_add(flags, "--allow=none");
		add_each(flags, "allow", &run->policy.allow);
	}
	strings_addf(flags, "--config-layers=%s", layers);
	if (settings->max_steps != MAX_STEPS_DEFAULT)
		strings_addf(flags, "--max-steps=%" PRId64,
			     share_of(settings->max_steps, run->turn.steps + 1, children));
	strings_add(flags, "--no-snapshot");
	strings_add(flags, "--");
	strings_add(flags, agent);
}

void delegate_flags(const struct run *run, const char *agent, size_t children,
		    struct strings *flags)
{
	if (agent)
		add_bridge_flags(run, agent, children, flags);
	else
		add_run_flags(run, children, flags);
}
