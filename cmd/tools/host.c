#include "tools/host.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "tools/state.h"

static int prepare(struct host *host, struct error *why)
{
	struct sandbox_request request = tool_sandbox_request(host->settings);
	const struct catalog *catalog = &host->catalog;

	if (host->settings->kept_patch && !host->settings->scratch)
		return error_set(why, FAULT_BAD_INVOCATION, "--keep-patch needs --scratch");
	host->shelf.sandbox = &host->sandbox;
	if (sandbox_plan(&host->sandbox, &request, why) < 0 ||
	    catalog_load(&host->catalog, host->settings, &host->shelf, why) < 0 ||
	    skills_plan(&host->skills, host->settings, &host->shelf, why) < 0)
		return -1;
	/* Or the model could put its own code where the network is. */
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
	/* They were found in the original, and are read there. */
	JSON_EACH(skill, host->sandbox.is_moved ? host->skills.found : NULL)
		sandbox_add_readable(&host->sandbox, json_get_string_or(skill, "folder", ""));
	return 0;
}

static cJSON *describe_sandbox(const struct host *host)
{
	cJSON *description = sandbox_describe(&host->sandbox);

	if (host->sandbox.tracks_reads)
		json_add_bool(description, "track_reads", true);
	if (host->scratch)
		json_add_string(description, "scratch", scratch_method(host->scratch));
	return description;
}

static int greet(struct host *host, struct error *why)
{
	AUTO(worker_stop) struct worker scout = { 0 };
	AUTO_JSON cJSON *event = event_new("tools");

	if (survey_start(&scout, &host->sandbox, why) < 0 ||
	    skills_find(&host->skills, &host->sandbox, &host->catalog, why) < 0)
		return -1;
	json_add_string(event, "workspace", host->sandbox.workspace);
	if (host->settings->scratch && open_scratch(host, why) < 0)
		return -1;
	json_add(event, "sandbox", describe_sandbox(host));
	json_add(event, "tools", catalog_describe(&host->catalog));
	json_add(event, "skills", skills_describe(&host->skills));
	if (!json_add(event, "instructions", survey_instructions(&scout, &host->sandbox, why)))
		return -1;
	return event_write(host->output, event, why);
}

static int answer_calls(struct host *host, struct error *why)
{
	struct inbox *inbox = &host->inbox;

	host->stations = xcalloc(host->catalog.plugin_count, sizeof *host->stations);
	watch_start(&host->watch, &host->sandbox);
	while (inbox->count > 0 || !inbox->closed) {
		struct pollfd input = inbox_poll_fd(inbox);

		if (interrupt_poll(&input, 1, inbox->count > 0 ? 0 : NEVER, why) < 0)
			return -1;
		inbox_take(inbox, input.revents);
		if (inbox->count > 0 && answer_call(host, why) < 0)
			return -1;
	}
	if (inbox->failed)
		*why = inbox->failure;
	return inbox->failed ? -1 : 0;
}

static void stop_workers(struct host *host)
{
	size_t count = host->stations ? host->catalog.plugin_count : 0;

	for (size_t i = 0; i < count; i++)
		confined_dismiss(&host->stations[i].worker.process);
	for (size_t i = 0; i < count; i++)
		worker_stop(&host->stations[i].worker);
	temp_remove(&host->temp);
}

static int write_patch(struct host *host, struct error *why)
{
	AUTO_STRINGS struct strings originals = { 0 };
	AUTO_JSON cJSON *parts =
		scratch_finish(host->scratch, host->settings->track_reads ? &originals : NULL, why);

	if (!parts || reads_report_originals(&host->reads, &originals, host->output, why) < 0)
		return -1;
	JSON_EACH(part, parts) {
		AUTO_JSON cJSON *event = event_new("patch");

		json_add_borrowed(event, "diff", part);
		if (event_write(host->output, event, why) < 0)
			return -1;
	}
	return 0;
}

static int say_last_words(struct host *host, struct error *why)
{
	if (reads_report(&host->reads, host->output, NULL, why) < 0)
		return -1;
	return host->scratch ? write_patch(host, why) : 0;
}

static void host_release(struct host *host)
{
	scratch_release(&host->scratch);
	reads_release(&host->reads);
	free(host->stations);
	watch_release(&host->watch);
	skills_release(&host->skills);
	shelf_release(&host->shelf);
	sandbox_release(&host->sandbox);
	catalog_release(&host->catalog);
	json_release(&host->inbox.calls);
}

int host_serve(struct filter *filter, const struct tool_settings *settings, bool list_only)
{
	AUTO(host_release)
	struct host host = {
		.settings = settings,
		.output = &filter->output,
		.inbox = { .filter = filter, .calls = cJSON_CreateArray() },
	};
	struct error why;
	bool failed = prepare(&host, &why) < 0 || greet(&host, &why) < 0 ||
		      (!list_only && answer_calls(&host, &why) < 0);

	stop_workers(&host);
	/* A background job may have done it since the last call. It outranks any other ending. */
	if (watch_check(&host.watch, &host.sandbox, &why) < 0 || failed)
		return filter_fail(filter, &why);
	if (!list_only && say_last_words(&host, &why) < 0)
		return filter_fail(filter, &why);
	return filter_input_failed(filter) ? filter_pass_result(filter) : EXIT_DONE;
}
