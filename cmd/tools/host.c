#include "tools/host.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/patch_events.h"
#include "tools/refusals.h"
#include "tools/startup.h"
#include "tools/state.h"

static int prepare(struct host *host, const struct strings *settings_files, struct error *why)
{
	struct sandbox_request request = tool_sandbox_request(host->settings);
	const struct catalog *catalog = &host->catalog;

	if (tool_settings_check(host->settings, why) < 0)
		return -1;
	host->dirs.sandbox = &host->sandbox;
	if (sandbox_plan(&host->sandbox, &request, why) < 0 ||
	    proxy_plan(&host->proxy, &host->sandbox, &request, why) < 0 ||
	    catalog_load(&host->catalog, host->settings, &host->dirs, why) < 0 ||
	    skills_plan(&host->skills, host->settings, &host->dirs, why) < 0)
		return -1;
	for (size_t i = 0; i < settings_files->count; i++)
		sandbox_add_settings_file(&host->sandbox, settings_files->items[i]);
	host->secrets = checkout_secrets_new(&host->sandbox);
	/* A plugin with network access must be read-only, or the model could replace it with its
	 * own code. */
	for (size_t i = 0; i < catalog->plugin_count; i++)
		if (catalog->plugins[i].named_network)
			sandbox_guard_code(&host->sandbox, catalog->plugins[i].library);
	return host->settings->track_reads ? reads_start(&host->reads, &host->sandbox, why) : 0;
}

static int open_scratch(struct host *host, struct error *why)
{
	struct sandbox_request request = tool_sandbox_request(host->settings);

	host->scratch = scratch_open(&host->sandbox, &request, host->settings->kept_patch, why);
	if (!host->scratch)
		return -1;
	/* Skills were found in the original checkout, so tools must still be able to read them
	 * there. */
	JSON_EACH(skill, host->sandbox.is_moved ? host->skills.found : NULL)
		sandbox_add_readable(&host->sandbox, json_get_string_or(skill, "folder", ""));
	return 0;
}

static cJSON *describe_sandbox(const struct host *host)
{
	cJSON *description = sandbox_describe(&host->sandbox);
	const struct strings *allowed = &host->settings->allow_hosts;
	cJSON *hosts = allowed->count > 0 ? json_add_array(description, "allow_hosts") : NULL;

	for (size_t i = 0; i < allowed->count; i++)
		json_add_string(hosts, NULL, allowed->items[i]);
	if (host->sandbox.tracks_reads)
		json_add_bool(description, "track_reads", true);
	if (host->scratch)
		json_add_string(description, "scratch", scratch_method(host->scratch));
	return description;
}

/* A checkout can make AGENTS.md a link to a secret file. Other instructions are the project's own
 * words, and are not worth a search for secrets in a run that may call no tool. */
static void mask_linked_instructions(struct host *host, cJSON *instructions)
{
	for (cJSON *entry = instructions->child; entry; entry = entry->next) {
		AUTO_FREE char *path =
			path_join(host->sandbox.workspace, json_get_string_or(entry, "path", ""));
		AUTO_FREE char *real = realpath(path, NULL);

		if (!real || secret_is_file(real) || !text_equal(strrchr(real, '.'), ".md"))
			checkout_secrets_mask_json(host->secrets, entry);
	}
}

static int emit_tools_event(struct host *host, struct error *why)
{
	AUTO(worker_stop) struct worker probe_worker = { 0 };
	AUTO_JSON cJSON *event = event_new("tools");

	if (startup_choose_tier(&probe_worker, &host->sandbox, why) < 0 ||
	    proxy_check_tier(&host->proxy, why) < 0 ||
	    skills_find(&host->skills, &host->sandbox, &host->catalog, why) < 0)
		return -1;
	json_add_string(event, "workspace", host->sandbox.workspace);
	json_add_string(json_add_array(event, "supports"), NULL, "list_changes");
	json_add(event, "survey", startup_survey(&probe_worker, &host->sandbox));
	if (host->settings->scratch && open_scratch(host, why) < 0)
		return -1;
	json_add(event, "sandbox", describe_sandbox(host));
	json_add(event, "tools", catalog_describe(&host->catalog));
	json_add(event, "skills", skills_describe(&host->skills));
	cJSON *instructions =
		json_add(event, "instructions",
			 startup_read_instructions(&probe_worker, &host->sandbox, why));

	if (!instructions)
		return -1;
	mask_linked_instructions(host, instructions);
	return event_write(host->output, event, why);
}

static int answer_calls(struct host *host, struct error *why)
{
	struct inbox *inbox = &host->inbox;

	host->slots = xcalloc(host->catalog.plugin_count, sizeof *host->slots);
	while (inbox->count > 0 || !inbox->closed) {
		struct pollfd input = inbox_poll_fd(inbox);

		if (interrupt_poll(&input, 1, inbox->count > 0 ? 0 : NEVER, why) < 0)
			return -1;
		inbox_take(inbox, input.revents);
		if (inbox->count > 0 && host_answer_call(host, why) < 0)
			return -1;
	}
	if (inbox->failed)
		*why = inbox->failure;
	return inbox->failed ? -1 : 0;
}

static void stop_workers(struct host *host)
{
	size_t count = host->slots ? host->catalog.plugin_count : 0;

	for (size_t i = 0; host->settings->keep_jobs && i < count; i++)
		if (host->catalog.plugins[i].rights & RIGHT_EXEC)
			worker_detach(&host->slots[i].worker);
	for (size_t i = 0; i < count; i++)
		worker_dismiss(&host->slots[i].worker);
	for (size_t i = 0; i < count; i++)
		worker_stop(&host->slots[i].worker);
}

static int write_patch(struct host *host, struct error *why)
{
	AUTO_STRINGS struct strings originals = { 0 };
	AUTO_JSON cJSON *parts =
		scratch_finish(host->scratch, host->settings->track_reads ? &originals : NULL, why);

	if (!parts || reads_report_originals(&host->reads, &originals, host->output, why) < 0)
		return -1;
	return patch_events_write(parts, host->scratch, host->secrets, host->output, why);
}

static int emit_final_events(struct host *host, struct error *why)
{
	if (reads_report(&host->reads, host->output, NULL, why) < 0)
		return -1;
	return host->scratch ? write_patch(host, why) : 0;
}

static void host_release(struct host *host)
{
	proxy_release(&host->proxy);
	checkout_secrets_release(&host->secrets);
	scratch_release(&host->scratch);
	reads_release(&host->reads);
	changed_files_release(&host->changed_files);
	json_release(&host->seen);
	free(host->slots);
	control_watch_release(&host->watch);
	branch_switch_release(&host->branches);
	skills_release(&host->skills);
	plugin_dirs_release(&host->dirs);
	sandbox_release(&host->sandbox);
	catalog_release(&host->catalog);
	json_release(&host->inbox.calls);
}

/* agent-run stops us with SIGTERM and reports its own reason, so a signal is not told on stderr. */
static int fail(struct filter *filter, const struct error *why)
{
	if (why->fault != FAULT_CANCELLED)
		return filter_fail(filter, why);
	AUTO_JSON cJSON *result = result_new(why);

	event_write(&filter->output, result, &(struct error){ 0 });
	return EXIT_CANCELLED;
}

int host_serve(struct filter *filter, const struct tool_settings *settings,
	       const struct strings *settings_files, bool list_only)
{
	AUTO(host_release)
	struct host host = {
		.settings = settings,
		.output = &filter->output,
		.inbox = { .filter = filter, .calls = cJSON_CreateArray() },
	};
	AUTO(restored_files_release) struct restored_files restored = { 0 };
	struct error why;
	bool failed = prepare(&host, settings_files, &why) < 0 ||
		      emit_tools_event(&host, &why) < 0 ||
		      (!list_only && answer_calls(&host, &why) < 0);

	stop_workers(&host);
	proxy_dismiss(&host.proxy);
	refusals_report(&host, NULL, NULL);
	/* A background job may have changed a protected file since the last call. A failure
	 * to restore it replaces any other error. */
	failed |= host_restore(&host, NULL, true, &restored, &why) < 0;
	if (settings->keep_jobs)
		temp_keep(&host.temp);
	temp_remove(&host.temp);
	if (failed)
		return fail(filter, &why);
	if (!list_only && emit_final_events(&host, &why) < 0)
		return filter_fail(filter, &why);
	return filter_input_failed(filter) ? filter_pass_result(filter) : EXIT_DONE;
}
