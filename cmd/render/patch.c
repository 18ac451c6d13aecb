#include "render/patch.h"

#include "base/text.h"
#include "event/result.h"
#include "render/mbox.h"

void patch_note(struct patch *patch, const struct event *event)
{
	patch->worked_in_place |= event_is(event, "milestone");
	if (event_is(event, "run_start")) {
		patch->worked_in_place = !json_get(json_get(event->json, "sandbox"), "scratch");
		patch->earlier_is_lost |= patch->worked_in_place && patch->files > 0;
		patch->files = 0;
		buf_truncate(&patch->text, 0);
		json_release(&patch->commits);
	}
	if (patch->as_mbox && event_is(event, "patch") && !patch->commits)
		patch->commits = cJSON_Duplicate(json_get(event->json, "commits"), true);
	const char *diff = event_is(event, "patch") ? json_get_string(event->json, "diff") : NULL;

	if (!diff || !*diff)
		return;
	for (const char *at = diff; at; at = strstr(at + 1, "\ndiff --git "))
		patch->files++;
	if (patch->is_wanted)
		json_unpack(&patch->text, diff);
}

int patch_check(const struct patch *patch, struct error *why)
{
	if (patch->is_wanted && patch->worked_in_place && patch->files == 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--format %s needs agent-run --scratch; "
				 "any changes of this run are in the workspace",
				 patch->as_mbox ? "mbox" : "patch");
	return 0;
}

void patch_write(const struct patch *patch, const cJSON *result, struct output *output)
{
	AUTO_BUF struct buf mbox = { 0 };
	const struct buf *text = patch->as_mbox ? &mbox : &patch->text;

	if (patch->as_mbox)
		mbox_append(&mbox, &patch->text, patch->commits, result);
	if (output->is_terminal)
		text_append_visible(&output->pending, buf_text(text), text->length, TEXT_LINES);
	else
		buf_append(&output->pending, buf_text(text), text->length);
}

void patch_warn(const struct patch *patch, const cJSON *result)
{
	const char *plural = patch->files == 1 ? "" : "s";

	if (patch->earlier_is_lost)
		log_warn("an earlier run's patch is left out, since a later one had no --scratch");
	if (patch->files == 0)
		return;
	if (result_exit_code(result) != EXIT_DONE)
		log_warn("the run failed, so its patch of %zu file%s is left out; "
			 "the stream has it in `patch` events",
			 patch->files, plural);
	else if (!patch->is_wanted)
		log_warn("the run changed %zu file%s in a copy, and this format drops the patch; "
			 "agent-render --format patch prints it, from the stream or the session",
			 patch->files, plural);
}

void patch_release(struct patch *patch)
{
	buf_release(&patch->text);
	json_release(&patch->commits);
}
