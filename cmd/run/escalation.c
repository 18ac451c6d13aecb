#include "run/escalation.h"

#include "run/calls.h"

static bool is_the_models_failure(enum fault fault)
{
	return fault == FAULT_GAVE_UP || fault == FAULT_LOOP_DETECTED ||
	       fault == FAULT_CHECK_FAILED || fault == FAULT_CHECK_TAMPERED ||
	       fault == FAULT_STRUCTURED_OUTPUT_INVALID || fault == FAULT_EMPTY_RESPONSE;
}

void escalation_switch_model(struct run *run)
{
	run->turn.has_escalated = true;
	/* A replay has only the recording, which holds the replies of both models. */
	if (run->replies.source != REPLIES_REPLAYED)
		run->replies.client.model = &run->models.of[MODEL_STRONGER];
}

int escalation_try(struct run *run, struct error *why)
{
	struct turn *turn = &run->turn;

	if (!run->settings->escalate_to || turn->has_escalated ||
	    !is_the_models_failure(why->fault))
		return -1;
	AUTO_FREE char *reason = xstrdup(why->text);
	AUTO_BUF struct buf fix = turn->last_fix;
	cJSON *event = event_new("escalation");

	/* The new model has fixes and warnings of its own, but the limits are still the run's. */
	turn->last_fix = (struct buf){ 0 };
	turn->loop_detector = (struct loop_detector){ 0 };
	turn->verifier.schema_record.rejections = turn->verifier.check_record.rejections = 0;
	turn->schema_unenforceable = turn->saw_raw_markup = false;
	turn->announcements = turn->empty_replies = turn->denials_in_a_row = 0;
	escalation_switch_model(run);

	json_add_string(event, "model", run->settings->escalate_to);
	json_add_string(event, "code", fault_name(why->fault));
	json_add_string(event, "reason", reason);
	models_mask_json(&run->models, event);
	if (run_emit(run, event, why) < 0 || calls_close_interrupted(run, NULL, why) < 0)
		return -1;
	return run_tell_model(
		run, "fix", why,
		"The steps so far were another model's, and you are taking over. Its changes are still "
		"in the workspace; do not trust its conclusions. It ended like this:\n%s\n\nDo the job.",
		fix.length > 0 ? fix.data : reason);
}
