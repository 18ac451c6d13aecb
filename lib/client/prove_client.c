#include "client/prove_client.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/text.h"
#include "proc/capture.h"
#include "proc/environment.h"
#include "verify/held_out.h"

#define REPORT_MAX (16 * MIB)
/* The flags of agent-tools that bear on a check. */
#define SANDBOX_FLAGS \
	"cwd sandbox writable readable hide allow-host network env tool-timeout max-memory"

static void add_each(struct strings *flags, const char *name, const struct strings *values)
{
	for (size_t i = 0; i < values->count; i++)
		strings_addf(flags, "--%s=%s", name, values->items[i]);
}

static void list_flags(const struct prove_request *request, const cJSON *scratch,
		       struct strings *flags)
{
	const struct run_settings *settings = request->settings;
	const char *files = json_get_string(scratch, "files");

	strings_add(flags, "--for-run");
	add_each(flags, "check", &settings->checks);
	add_each(flags, "may-change", &settings->may_change);
	if (request->run_files)
		add_each(flags, "run-file", request->run_files);
	for (const struct option_spec *spec = tool_options; spec->name; spec++)
		if (environment_is_listed(SANDBOX_FLAGS, spec->name))
			option_to_argv(spec, &settings->tools, flags);
	if (settings->held_out)
		strings_addf(flags, "--held-out=%s", settings->held_out);
	if (request->patch)
		strings_addf(flags, "--keep-patch=%s", request->patch);
	else if (request->snapshot)
		strings_addf(flags, "--snapshot=%s", request->snapshot);
	if (json_get_bool(scratch, "patch_is_whole"))
		strings_add(flags, "--patch-is-whole");
	if (files)
		strings_addf(flags, "--copy=%s", files);
	JSON_EACH(path, json_get(scratch, "changed_meanwhile"))
		strings_addf(flags, "--changed-meanwhile=%s", json_string(path) ?: "");
}

int prove_work(const struct prove_request *request, const struct verifier_stage *stage,
	       struct proof *proof, struct error *why)
{
	if (stage->is_before_checks ?
		    !prove_prepares(request) :
		    !request->snapshot && !request->patch && !request->settings->held_out)
		return 0;
	AUTO_STRINGS struct strings flags = { 0 };

	list_flags(request, stage->scratch, &flags);
	if (stage->is_before_checks)
		strings_addf(&flags, "--outdate-since=%" PRId64, stage->trusted_ns);
	AUTO_FREE char *program = path_installed("bin/agent-prove", why);
	AUTO_FREE char *flag = xasprintf(OPTIONS_FD_FLAG "%d", CHILD_EXTRA_FD);
	AUTO_CLOSE int settings = program ? options_to_fd(&flags, why) : -1;
	AUTO_CAPTURE struct capture capture = { .max = REPORT_MAX };
	struct child child = { .argv = (char *[]){ program, flag, NULL },
			       .environment = request->environment->items,
			       .out = CHILD_PIPE,
			       .err = CHILD_INHERIT,
			       .extra_fd = settings };

	if (settings < 0 || child_run(&child, &capture, why) < 0)
		return -1;
	AUTO_JSON cJSON *report =
		json_parse(capture.out.data, capture.out.length, JSON_STRICT, why);
	const cJSON *error = json_get(report, "error");

	if (error)
		return error_set(why, fault_by_name(json_get_string_or(error, "code", "")),
				 "cannot prove the check: %s",
				 json_get_string_or(error, "message", ""));
	if (capture.status != 0 || !proof_from_json(proof, report))
		return error_set(why, FAULT_TOOL_SERVER_FAILED,
				 "agent-prove %s, and gave no verdict",
				 child_ending(capture.status).text);
	return 0;
}

int prove_hide_held_out(struct run_settings *settings, struct error *why)
{
	if (!settings->held_out)
		return 0;
	if (settings->checks.count == 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--held-out needs a --check that runs those tests");
	if (settings->tool_servers.count > 0 || settings->mcp_configs.count > 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--held-out cannot be hidden from %s; drop one of them",
				 settings->tool_servers.count > 0 ? "a --tool-server" :
								    "MCP servers");
	const struct sandbox_request request = tool_sandbox_request(&settings->tools);

	if (held_out_resolve(&settings->held_out, &request, why) < 0)
		return -1;
	if (!strings_contain(&settings->tools.hide, settings->held_out))
		strings_add(&settings->tools.hide, settings->held_out);
	return 0;
}
