/* A run from its prompt to its result. */
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/random.h"
#include "provider/secret.h"
#include "run/state.h"

/* The agent loop. What goes wrong in a tool goes to the model; all else ends it with a reason. */
static int converse(struct run *run, struct error *why)
{
	int verdict = 0;

	while (verdict == 0) {
		const struct message *last = conversation_last(&run->conversation);

		if (last->role == ROLE_ASSISTANT && last->call_count == 0 &&
		    !message_is_paused(last))
			verdict = review_answer(run, why);
		else if (last->call_count > 0 && !last->calls[0].result)
			verdict = run_calls(run, why);
		else
			verdict = ask_model(run, why);
	}
	return verdict < 0 ? -1 : 0;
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

static int announce(struct run *run, struct error *why)
{
	cJSON *event = event_new("run_start");

	run->run_id = xstrdup(random_id().text);
	json_add_string(event, "run_id", run->run_id);
	json_add_string(event, "session_id", run->session_id);
	json_add_bool(event, "resumed", run->is_resumed);
	json_add_string(event, "model", run->model.id);
	if (run->server_count > 0) {
		json_add_copy(event, "workspace", json_get(run->servers[0].hello, "workspace"));
		json_add_copy(event, "sandbox", json_get(run->servers[0].hello, "sandbox"));
	} else {
		describe_no_sandbox(event, run);
	}
	return emit_event(run, event, why);
}

static int work(struct run *run, struct error *why)
{
	if (accept_prompt(run, why) < 0 || open_memory(run, why) < 0)
		return -1;
	/* The tool server builds its sandbox while open_client loads libcurl. */
	if (start_tools(run, why) < 0 || open_client(run, why) < 0 || list_tools(run, why) < 0 ||
	    review_permissions(run, why) < 0)
		return -1;
	if (announce(run, why) < 0 || replay_turn(run, why) < 0 || brief_model(run, why) < 0 ||
	    converse(run, why) < 0)
		return -1;
	return finish_tools(run, why) < 0 ? -1 : watch_run_files(run, why);
}

static cJSON *describe_outcome(struct run *run, struct error *failure)
{
	if (failure)
		secret_mask_error(failure, secret_if_real(run->model.key));
	cJSON *result = result_new(failure);

	judge_describe_outcome(&run->judge, result);
	json_add_string(result, "run_id", run->run_id);
	json_add_string(result, "session_id", run->session_id);
	json_add_string(result, "model", (run->client.model ?: &run->model)->id);
	usage_describe(result, &run->client.usage);
	if (run->client.usage_incomplete)
		json_add_bool(result, "usage_incomplete", true);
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
	client_close(&run->client);
	model_release(&run->model);
	model_release(&run->fallback);
	session_close(&run->session);
	json_release(&run->prompt);
	json_release(&run->replay);
	strings_release(&run->retired_tools);
	free(run->workspace);
	free(run->watched);
	conversation_release(&run->conversation);
	judge_release(&run->judge);
	json_release(&run->options);
	json_release(&run->tools);
	free(run->session_id);
	free(run->run_id);
}

int run_agent(const struct run_settings *settings, struct filter *filter)
{
	AUTO(run_release)
	struct run run = { .settings = settings, .filter = filter, .started_at = clock_ms() };
	struct error why;

	if (settings->timeout_ms)
		interrupt_after(settings->timeout_ms);
	bool failed = read_input(&run, &why) < 0;

	if (!failed && filter_input_failed(filter))
		return filter_pass_result(filter);
	failed = failed || work(&run, &why) < 0;
	AUTO_JSON cJSON *result = describe_outcome(&run, failed ? &why : NULL);

	/* Whoever reads the result may rely on every command being gone. */
	stop_tools(&run);
	forget_unstarted_turn(&run);
	if (run.session.path &&
	    session_append(&run.session, result, filter->output.seq + 1, &why) < 0 && !failed) {
		json_release(&result);
		result = describe_outcome(&run, &why);
	}
	/* And on the session being free for the next stage. */
	session_close(&run.session);
	return filter_finish(filter, result);
}
