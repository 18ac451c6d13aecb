/* --probe: what this machine can enforce, and what to change for more. */
#include <unistd.h>

#include "sandbox/broker.h"
#include "tools/host.h"
#include "tools/startup.h"

static const char *const remedies[] = {
	[TIER_NAMESPACES] =
		"It needs Linux 5.12, and root's CAP_SYS_ADMIN or user namespaces.\n"
		"  Ubuntu 24.04: give agent-tools an AppArmor profile with the rule \"userns,\".\n"
		"  Docker: --security-opt seccomp=unconfined, apparmor=unconfined and "
		"systempaths=unconfined.\n"
		"  Elsewhere: sysctl user.max_user_namespaces must be above 0.",
	[TIER_LANDLOCK] = "It needs Linux 5.19, with landlock in the kernel's lsm= list.",
};

static void describe_tier(struct buf *out, const struct sandbox *sandbox)
{
	AUTO(worker_stop) struct worker probe_worker = { 0 };
	const char *name = sandbox_tier_name(sandbox->tier);
	struct error why;

	if (startup_try_tier(&probe_worker, sandbox, &why) < 0) {
		buf_printf(out, "%s: not available: %s\n  %s\n", name, why.text,
			   remedies[sandbox->tier]);
		return;
	}
	buf_printf(out, "%s: available\n", name);
	for (const struct sandbox_gap *gap = NULL; (gap = sandbox_next_gap(sandbox, gap));)
		buf_printf(out, "  gap %s: %s\n", gap->name, gap->meaning);
	if (sandbox->tier == TIER_LANDLOCK && !broker_is_available())
		buf_puts(out,
			 "  The supervisor cannot serve system calls here, so there are no ptys, "
			 "and a server on loopback needs --network.\n");
	if (sandbox->tier == TIER_LANDLOCK)
		buf_puts(out, "  --hide in the workspace needs "
			      "--scratch or --sandbox readonly.\n");
}

int host_probe(const struct tool_settings *settings, struct error *why)
{
	AUTO(sandbox_release) struct sandbox sandbox = { 0 };
	AUTO(worker_stop) struct worker probe_worker = { 0 };
	AUTO_BUF struct buf out = { 0 };
	struct sandbox_request request = tool_sandbox_request(settings);

	/* No tool runs, so even the home directory will do. */
	request.cwd = request.cwd ?: ".";
	if (sandbox_plan(&sandbox, &request, why) < 0)
		return -1;
	buf_printf(&out, "Landlock ABI: %d\n", sandbox.landlock_abi);
	for (sandbox.tier = TIER_NAMESPACES; sandbox.tier < TIER_NONE; sandbox.tier++)
		describe_tier(&out, &sandbox);
	int status = startup_choose_tier(&probe_worker, &sandbox, why);

	if (status == 0)
		buf_printf(&out, "A run here uses: %s\n", sandbox_tier_name(sandbox.tier));
	return io_write(STDOUT_FILENO, out.data, out.length, why) < 0 ? -1 : status;
}
