#include "run/scratch.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

void scratch_note_input(struct run *run, const cJSON *event)
{
	if (json_member_is(event, "type", "run_start"))
		buf_truncate(&run->turn.input_patch, 0);
	if (json_member_is(event, "type", "patch") && run->settings->tools.scratch)
		json_unpack(&run->turn.input_patch, json_get_string_or(event, "diff", ""));
}

/* A check is proved against the patch, so there must be one even if nothing is stored. */
static int make_temporary_patch(struct run *run, struct error *why)
{
	if (!run->settings->tools.scratch || run->settings->checks.count == 0)
		return 0;
	if (temp_make(&run->turn.patch_dir, why) < 0)
		return -1;
	run->turn.kept_patch = path_join(run->turn.patch_dir.path, "patch");
	return 0;
}

int scratch_find_patch(struct run *run, struct error *why)
{
	const struct buf *patch = &run->turn.input_patch;

	if (!run->session.file.path && patch->length > 0)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--scratch needs a session or journal to go on from the input's patch");
	if (!run->session.file.path)
		return make_temporary_patch(run, why);
	AUTO_FREE char *kept = session_patch_path(run->session.file.path);
	bool exists = access(kept, F_OK) == 0;

	if (run->settings->tools.scratch) {
		run->turn.kept_patch = TAKE(kept);
		if (patch->length == 0 || exists)
			return 0;
		return file_replace_private(run->turn.kept_patch, patch->data, patch->length, why);
	}
	if (exists && run->turn.resumed_events)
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

/* A masked diff would not apply, or would put the mask in the user's file. */
static int check_diff(struct run *run, const cJSON *owner, struct error *why)
{
	const char *diff = json_get_string_or(owner, "diff", "");
	AUTO_JSON cJSON *copy = cJSON_CreateString(diff);

	models_mask_json(&run->models, copy);
	const char *masked = json_string(copy);

	if (text_equal(diff, masked))
		return 0;
	return error_set(why, FAULT_WRITE_FAILED,
			 "the patch holds the provider's key, under '%.*s'; "
			 "take the key out of the workspace",
			 (int)strcspn(masked, "\n"), masked);
}

int scratch_mask_event(struct run *run, cJSON *event, struct error *why)
{
	if (check_diff(run, event, why) < 0)
		return -1;
	JSON_EACH(commit, json_get(event, "commits")) {
		if (check_diff(run, commit, why) < 0) {
			log_warn("--scratch: the model's commits are joined into one: "
				 "one of them holds the provider's key");
			return 0;
		}
	}
	models_mask_json(&run->models, event);
	return 1;
}

void scratch_save_patch(struct run *run, const struct error *failure)
{
	struct error ignored;

	if (run->settings->tools.scratch && run->turn.run_id && !error_is_interruption(failure) &&
	    failure->fault != FAULT_TOOL_SERVER_FAILED)
		run_finish_tools(run, &ignored);
	if (run->turn.kept_patch && !run->turn.patch_dir.path && run->turn.run_id &&
	    access(run->turn.kept_patch, F_OK) == 0)
		log_warn("the changes so far are kept as a patch in %s", run->turn.kept_patch);
}

void scratch_drop_patch(const struct run *run)
{
	if (run->turn.kept_patch && run->settings->journal)
		unlink(run->turn.kept_patch);
}
