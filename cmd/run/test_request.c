#include "run/test_request.h"

#include "run/limits.h"
#include "run/permission.h"
#include "run/replay.h"

#define PURPOSE "test"
/* One to run a command, and one to answer. */
enum { STEPS_NEEDED = 2 };

static bool ran_command(const struct run *run, const struct call *call)
{
	struct tool_server *server;
	const cJSON *tool =
		toolset_find(&run->toolset, json_get_string(call->event, "name"), &server);

	return json_member_is(tool, "subject_kind", "command") &&
	       !json_member_is(call->result, "status", "denied");
}

/* The conversation decides, so that a resumed turn is not asked again. */
static bool has_untested_edit(const struct run *run)
{
	const struct message *task = history_latest_task(&run->conversation);
	bool is_untested = false;

	for (const struct message *each = task;
	     each && each <= conversation_last(&run->conversation); each++) {
		if (history_has_purpose(each, PURPOSE))
			return false;
		for (size_t i = 0; i < each->call_count; i++) {
			const struct call *call = &each->calls[i];

			if (toolset_is_file_writer(json_get_string(call->event, "name")))
				is_untested |= json_member_is(call->result, "status", "ok");
			else if (ran_command(run, call))
				is_untested = false;
		}
	}
	return is_untested;
}

static bool is_due(const struct run *run)
{
	/* A recording may be older than this request, or have had other limits. */
	if (run->replies.source == REPLIES_REPLAYED)
		return json_member_is(replay_next_message(run), "purpose", PURPOSE);
	return run->settings->checks.count == 0 && !run->turn.was_asked_to_test &&
	       has_untested_edit(run) && limits_allow_steps(run, STEPS_NEEDED) &&
	       permission_allows_commands(run);
}

int test_request_make(struct run *run, struct error *why)
{
	if (!is_due(run))
		return 0;
	run->turn.was_asked_to_test = true;
	if (run_tell_model(
		    run, PURPOSE, why,
		    "You have run nothing since your last edit. Test your work against the task, "
		    "and fix what fails. Then give your complete answer again, since it replaces "
		    "the last one.") < 0)
		return -1;
	return 1;
}
