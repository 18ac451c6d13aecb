/* What --scratch and --track-reads need of a run that spans several processes. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "config/files.h"
#include "run/state.h"

void note_input_patch(struct run *run, const cJSON *event)
{
	if (json_member_is(event, "type", "run_start"))
		buf_truncate(&run->input_patch, 0);
	if (json_member_is(event, "type", "patch") && run->settings->tools.scratch)
		json_unpack(&run->input_patch, json_get_string_or(event, "diff", ""));
}

int find_earlier_work(struct run *run, struct error *why)
{
	const struct buf *patch = &run->input_patch;

	if (!run->session.path && patch->length > 0)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--scratch needs a session or journal to go on from the input's patch");
	if (!run->session.path)
		return 0;
	AUTO_FREE char *kept = session_patch_path(run->session.path);
	bool exists = access(kept, F_OK) == 0;

	if (run->settings->tools.scratch) {
		run->kept_patch = TAKE(kept);
		if (patch->length == 0 || exists)
			return 0;
		return file_replace(run->kept_patch, patch->data, patch->length, why);
	}
	if (exists && run->resumed_events)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "the run's work so far is in %s; resume it with --scratch, "
				 "or git apply that and remove it",
				 kept);
	if (exists)
		log_warn("an earlier turn's changes are in %s; git apply it if you have not, "
			 "and remove it",
			 kept);
	return 0;
}

void rescue_work(struct run *run, const struct error *failure)
{
	struct error ignored;

	if (run->settings->tools.scratch && run->run_id && !error_is_interruption(failure) &&
	    failure->fault != FAULT_TOOL_SERVER_FAILED)
		finish_tools(run, &ignored);
	if (run->kept_patch && run->run_id && access(run->kept_patch, F_OK) == 0)
		log_warn("the changes so far are kept as a patch in %s", run->kept_patch);
}

void drop_kept_work(const struct run *run)
{
	if (run->kept_patch && run->settings->journal)
		unlink(run->kept_patch);
}

void describe_build_flags(const struct run *run, cJSON *sandbox)
{
	if (run->settings->tools.scratch && !json_get(sandbox, "scratch"))
		json_add_string(sandbox, "scratch", run->server_count > 0 ? "other" : "unused");
	if (run->settings->tools.track_reads && !json_get(sandbox, "track_reads"))
		json_add_bool(sandbox, "track_reads", true);
}

static cJSON *add_read(struct run *run, const char *path)
{
	run->reads = run->reads ?: cJSON_CreateArray();
	return json_add(run->reads, NULL, event_new_read(path));
}

void recall_reads(struct run *run, const cJSON *stored, const cJSON *open_turn)
{
	bool is_resumed = false;

	JSON_EACH(event, run->settings->tools.track_reads ? stored : NULL) {
		is_resumed |= event == open_turn;
		if (json_member_is(event, "type", "run_start") &&
		    !json_get_bool(json_get(event, "sandbox"), "track_reads"))
			json_add_bool(add_read(run, "."), "untracked", true);
		if (json_member_is(event, "type", "file_read") && !is_resumed)
			json_add_copy(add_read(run, json_get_string_or(event, "path", ".")),
				      "untracked", json_get(event, "untracked"));
		JSON_EACH(source, is_resumed ? NULL : json_get(event, "sources"))
			add_read(run, json_string(source) ?: ".");
	}
}

static void add_setting(struct run *run, const char *path)
{
	AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;

	if (real)
		add_read(run, real);
}

/* The user's own config is left out, as a compiler's is. */
static void add_settings(struct run *run)
{
	const struct run_settings *settings = run->settings;
	AUTO_FREE char *checkout_config = config_checkout_path(settings->tools.cwd ?: ".");

	add_setting(run, checkout_config);
	add_setting(run, settings->config);
	add_setting(run, settings->replay);
	add_setting(run, settings->policy.file);
	add_setting(run, settings->system_prompt.file);
	add_setting(run, settings->appended_prompt.file);
	for (size_t i = 0; i < settings->mcp_configs.count; i++)
		add_setting(run, settings->mcp_configs.items[i]);
}

int report_reads(struct run *run, struct error *why)
{
	if (run->settings->tools.track_reads)
		add_settings(run);
	JSON_EACH(event, run->reads)
		if (event_write(&run->filter->output, event, why) < 0)
			return -1;
	json_release(&run->reads);
	return 0;
}
