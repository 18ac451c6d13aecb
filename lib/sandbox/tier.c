/* What each tier can and cannot promise. */
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/options.h"
#include "base/text.h"
#include "sandbox/broker.h"
#include "sandbox/internal.h"

const char *sandbox_tier_name(enum sandbox_tier tier)
{
	return (const char *[]){ "namespaces", "landlock", "none" }[tier];
}

/* The range of tiers to try, which AGENT_SANDBOX_TIER narrows. */
static int sandbox_tier_range(const struct sandbox *sandbox, enum sandbox_tier *first,
			      enum sandbox_tier *last, struct error *why)
{
	const char *pinned = getenv("AGENT_SANDBOX_TIER") ?: "";

	*first = text_equal(pinned, "landlock") ? TIER_LANDLOCK : TIER_NAMESPACES;
	*last = text_equal(pinned, "namespaces") ? TIER_NAMESPACES : TIER_LANDLOCK;
	if (sandbox->mode == SANDBOX_NONE)
		*first = *last = TIER_NONE;
	if (pinned[0] && *first != *last)
		return error_set(why, FAULT_BAD_CONFIG,
				 "AGENT_SANDBOX_TIER must be namespaces or landlock, not '%s'",
				 pinned);
	return 0;
}

/* FAULT_BAD_INVOCATION if the tier cannot give a guard that was asked for. */
static int sandbox_check_guards(const struct sandbox *sandbox, struct error *why)
{
	const char *path = sandbox->tier == TIER_LANDLOCK ? sandbox_find_unhideable(sandbox) : NULL;

	if (!path)
		return 0;
	return error_set(why, FAULT_BAD_INVOCATION,
			 "--hide %s: the landlock tier cannot hide a path that tools or checks may "
			 "write; move it out, or use --scratch or --sandbox readonly",
			 path);
}

/* gVisor reports a fixed version, and that of no real kernel. */
static bool is_gvisor(void)
{
	struct utsname system;

	return uname(&system) == 0 && strstr(system.version, "Sun Jan 10 15:06:54 PST 2016");
}

int sandbox_choose_tier(struct sandbox *sandbox,
			int (*try)(void *context, const struct sandbox *, struct error *why),
			void *context, struct error *why)
{
	AUTO_BUF struct buf reasons = { 0 };
	enum sandbox_tier last;

	if (sandbox_tier_range(sandbox, &sandbox->tier, &last, why) < 0)
		return -1;
	for (; sandbox->tier <= last; sandbox->tier++) {
		if (try(context, sandbox, why) == 0)
			return sandbox_check_guards(sandbox, why);
		if (error_is_interruption(why))
			return -1;
		buf_printf(&reasons, "%s%s: %s", reasons.length ? "; " : "",
			   sandbox_tier_name(sandbox->tier), why->text);
	}
	if (is_gvisor())
		return error_set(
			why, FAULT_SANDBOX_UNAVAILABLE,
			"this is gVisor (runsc), which lacks the mounts and the Landlock that "
			"the sandbox needs; use another runtime, or --sandbox none if tools "
			"may have all that is in the container");
	return error_set(why, FAULT_SANDBOX_UNAVAILABLE,
			 "no sandbox is available (%s); see agent-tools --probe, "
			 "or run unconfined with --sandbox none",
			 buf_text(&reasons));
}

static bool writable_holds(const struct sandbox *sandbox, enum path_rule_kind kind)
{
	for (size_t i = 0; i < sandbox->rule_count; i++)
		if (sandbox->rules[i].kind == kind &&
		    sandbox_may_write(sandbox, sandbox->rules[i].path))
			return true;
	return false;
}

enum {
	PROTECTED,
	CREDENTIALS,
	METADATA,
	HARD_LINKS,
	MEMORY,
	LOOPBACK,
	LIST,
	SIGNALS,
	SOCKETS,
	NAMES,
	GAP_COUNT
};

static const struct sandbox_gap gaps[GAP_COUNT] = {
	[PROTECTED] = { "protected-files",
			"protected files can be written, and are restored only after the call" },
	[CREDENTIALS] = { "credentials", "credentials inside a writable directory can be read" },
	[METADATA] = { "outside-metadata",
		       "modes, owners and times of files outside the workspace can be changed" },
	[HARD_LINKS] = { "hard-links", "writing to a hard link changes the outside file too" },
	[MEMORY] = { "shared-memory", "/dev/shm is shared with other programs" },
	[LOOPBACK] = { "shared-loopback",
		       "the machine's other programs can connect to a tool's server" },
	[LIST] = { "process-list", "other processes and their command lines can be seen" },
	[SIGNALS] = { "signals", "the user's other processes can be signalled" },
	[SOCKETS] = { "unix-sockets", "a Unix socket in a readable directory can be connected to" },
	[NAMES] = { "hidden-names", "a hidden directory of the repository can be listed" },
};

const struct sandbox_gap *sandbox_next_gap(const struct sandbox *sandbox,
					   const struct sandbox_gap *after)
{
	bool landlock = sandbox->tier == TIER_LANDLOCK;
	bool brokered = landlock && broker_is_available();
	const bool open[GAP_COUNT] = {
		[PROTECTED] = landlock && sandbox->mode != SANDBOX_READONLY,
		[CREDENTIALS] = landlock && writable_holds(sandbox, PATH_RULE_SECRET),
		[METADATA] = landlock && !brokered,
		[HARD_LINKS] = sandbox->mode == SANDBOX_WORKSPACE && !broker_is_available(),
		[MEMORY] = landlock,
		[LOOPBACK] = brokered && !sandbox->network,
		[LIST] = landlock,
		[SIGNALS] = landlock && sandbox->landlock_abi < ABI_SCOPES,
		[SOCKETS] = !landlock && sandbox->landlock_abi < ABI_UNIX_PATHS,
		[NAMES] = landlock && sandbox_shows_hidden_names(sandbox),
	};

	if (sandbox->tier == TIER_NONE)
		return NULL;
	for (ptrdiff_t i = after ? after - gaps + 1 : 0; i < GAP_COUNT; i++)
		if (open[i])
			return &gaps[i];
	return NULL;
}

cJSON *sandbox_describe(const struct sandbox *sandbox)
{
	AUTO_FREE char *mode = option_choice_word(SANDBOX_MODE_NAMES, (int)sandbox->mode);
	cJSON *description = cJSON_CreateObject();

	json_add_string(description, "mode", mode);
	json_add_string(description, "tier", sandbox_tier_name(sandbox->tier));
	cJSON *names = json_add_array(description, "gaps");

	for (const struct sandbox_gap *gap = NULL; (gap = sandbox_next_gap(sandbox, gap));)
		json_add_string(names, NULL, gap->name);
	return description;
}
