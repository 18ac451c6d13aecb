/* A run from its prompt to its result. */
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/random.h"
#include "run/state.h"
#include "secret/secret.h"

/* The agent loop. What goes wrong in a tool goes to the model; all else ends it with a reason. */
int converse(struct run *run, struct error *why)
{
	for (int verdict = 0; verdict >= 0;) {
		const struct message *last = conversation_last(&run->conversation);
		bool has_open_calls = last->call_count > 0 && !last->calls[0].result;
		int steers = has_open_calls ? 0 : take_steering(run, why);

		if (steers != 0)
			verdict = MIN(steers, 0);
		else if (verdict > 0)
			return 0;
		else if (has_open_calls)
			verdict = run_calls(run, why);
		else if (last->role == ROLE_ASSISTANT && last->call_count == 0 &&
			 !message_is_paused(last))
			verdict = review_answer(run, why);
		else
			verdict = ask_model(run, why);
	}
	return -1;
}

static void describe_no_sandbox(cJSON *event, const struct run *run)
{
	AUTO_FREE char *mode =
		option_choice_word(SANDBOX_MODE_NAMES, (int)run->settings->tools.mode);

	json_add_string(event, "workspace", run->workspace);
	cJSON *sandbox = json_add_object(event, "sandbox");

	json_add_string(sandbox, "mode", mode);
	json_add_string(sandbox, "tier", "none");
	json_add_array(sandbox, "gaps");
}

cJSON *describe_run(const struct run *run, const char *type)
{
	int64_t window = run->settings->context_window ?: run->model.context_window;
	cJSON *event = event_new(type);

	json_add_string(event, "run_id", run->run_id);
	json_add_string(event, "session_id", run->session_id);
	json_add_string(event, "parent_session_id", run->settings->parent_session);
	json_add_string(event, "model", run->model.id);
	if (window > 0)
		json_add_integer(event, "context_window", window);
	if (run->server_count > 0) {
		json_add_copy(event, "workspace", json_get(run->servers[0].hello, "workspace"));
		json_add_copy(event, "sandbox", json_get(run->servers[0].hello, "sandbox"));
	} else {
		describe_no_sandbox(event, run);
	}
	describe_build_flags(run, (cJSON *)json_get(event, "sandbox"));
	return event;
}

int announce(struct run *run, struct error *why)
{
	run->run_id = xstrdup(random_id().text);
	cJSON *event = describe_run(run, "run_start");

	json_add_bool(event, "resumed", run->is_resumed);
	return emit_event(run, event, why) < 0 ? -1 : report_reads(run, why);
}

int equip(struct run *run, struct error *why)
{
	/* The tool server builds its sandbox while open_client loads libcurl. */
	if (start_tools(run, why) < 0 || open_client(run, why) < 0 || list_tools(run, why) < 0)
		return -1;
	return review_permissions(run, why) < 0 ? -1 : review_delegation(run, why);
}

static int work(struct run *run, struct error *why)
{
	if (accept_prompt(run, why) < 0 || open_memory(run, why) < 0 ||
	    find_earlier_work(run, why) < 0 || equip(run, why) < 0)
		return -1;
	if (announce(run, why) < 0 || resume_turn(run, why) < 0 || brief_model(run, why) < 0 ||
	    converse(run, why) < 0 || check_recording_ends(run, why) < 0)
		return -1;
	return finish_tools(run, why) < 0 ? -1 : watch_run_files(run, why);
}

static cJSON *describe_outcome(struct run *run, struct error *failure)
{
	if (failure)
		secret_mask_error(failure, secret_if_real(run->model.key));
	cJSON *result = result_new(failure);

	verifier_describe_outcome(&run->verifier, result);
	json_add_string(result, "prompt_id", run->desk ? run->desk->turn_id : NULL);
	json_add_string(result, "run_id", run->run_id);
	json_add_string(result, "session_id", run->session_id);
	json_add_string(result, "model", (run->client.model ?: &run->model)->id);
	usage_describe(result, &run->client.usage);
	if (run->client.usage_incomplete)
		json_add_bool(result, "usage_incomplete", true);
	conclude_reuse(run, failure, result);
	json_add_integer(result, "steps", run->steps);
	json_add_integer(result, "denials", run->denials);
	json_add_integer(result, "duration_ms", clock_ms() - run->started_at);
	for (size_t i = 0; i < run->server_count; i++)
		if (run->servers[i].reported_failure)
			result_note_reported(result, run->filter->output.fd);
	return result;
}

static void run_release(struct run *run)
{
	stop_tools(run);
	client_close(&run->client);
	release_models(run);
	reuse_release(&run->reuse);
	session_close(&run->session);
	json_release(&run->prompt);
	json_release(&run->resumed_events);
	strings_release(&run->retired_tools);
	json_release(&run->reads);
	buf_release(&run->input_patch);
	free(run->kept_patch);
	free(run->workspace);
	free(run->watched);
	conversation_release(&run->conversation);
	verifier_release(&run->verifier);
	json_release(&run->options);
	json_release(&run->own_tools);
	json_release(&run->running_call);
	strings_release(&run->policy.allow);
	strings_release(&run->protected);
	free(run->session_id);
	free(run->run_id);
}

int conclude(struct run *run, struct error *failure)
{
	if (failure)
		rescue_work(run, failure);
	AUTO_JSON cJSON *result = describe_outcome(run, failure);
	struct error why;

	/* Whoever reads the last result may rely on every command being gone. */
	if (!run->desk || run->tools_are_lost)
		stop_tools(run);
	forget_unstarted_turn(run);
	if (run->session.path &&
	    session_append(&run->session, result, run->filter->output.seq + 1, &why) < 0 &&
	    !failure) {
		json_release(&result);
		result = describe_outcome(run, &why);
	}
	if (result_exit_code(result) == EXIT_DONE)
		drop_kept_work(run);
	/* And on the session being free for the next stage. */
	session_close(&run->session);
	return filter_finish(run->filter, result);
}

int run_agent(const struct run_settings *settings, struct filter *filter)
{
	AUTO(run_release)
	struct run run = { .settings = settings, .filter = filter, .started_at = clock_ms() };
	struct error why;

	adopt_policy(&run);
	if (settings->duplex)
		return serve_duplex(&run);
	if (settings->timeout_ms)
		interrupt_after(settings->timeout_ms);
	bool failed = read_input(&run, &why) < 0;

	if (!failed && filter_input_failed(filter))
		return filter_pass_result(filter);
	return conclude(&run, failed || work(&run, &why) < 0 ? &why : NULL);
}
