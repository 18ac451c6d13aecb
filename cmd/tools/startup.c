#include "tools/startup.h"

#include "base/interrupt.h"
#include "base/text.h"
#include "tools/instructions.h"
#include "tools/survey.h"

#define READING_TIMEOUT_MS (30 * SECOND_MS)

/* Runs in the worker. */
static int answer_request(struct agent_call *call)
{
	AUTO_JSON cJSON *request = json_parse(call->arguments, strlen(call->arguments), JSON_STRICT,
					      &(struct error){ 0 });

	if (!json_get_bool(request, "survey"))
		return instructions_read(call, request);
	AUTO_JSON cJSON *survey = survey_take(json_get_string(request, "git_dir"));
	AUTO_FREE char *json = json_print(survey);

	call->emit(call, json);
	return 0;
}

static int start_reader(struct worker *worker, const struct sandbox *sandbox, bool follows_links,
			struct error *why)
{
	static const struct worker_code reader = { .call = answer_request };
	struct sandbox_job job = { .rights = RIGHT_READ | RIGHT_OWN_CODE,
				   .follows_links = follows_links };

	return worker_start(worker, sandbox, job, &reader, why);
}

int startup_try_tier(struct worker *probe_worker, const struct sandbox *sandbox, struct error *why)
{
	return start_reader(probe_worker, sandbox, instructions_outer_have_link(sandbox), why);
}

static int try_tier(void *probe_worker, const struct sandbox *sandbox, struct error *why)
{
	return startup_try_tier(probe_worker, sandbox, why);
}

int startup_choose_tier(struct worker *probe_worker, struct sandbox *sandbox, struct error *why)
{
	return sandbox_choose_tier(sandbox, try_tier, probe_worker, why);
}

cJSON *startup_ask(struct worker *worker, const char *arguments, const char *file,
		   struct error *why)
{
	AUTO_OUTCOME struct outcome outcome = { 0 };
	int64_t deadline = clock_ms() + READING_TIMEOUT_MS;

	worker_ask(worker, "", arguments, NULL, NULL);
	while (outcome.state == OUTCOME_PENDING) {
		struct pollfd fds[WORKER_FDS];

		worker_poll_fds(worker, fds);
		int ready = interrupt_poll(fds, WORKER_FDS, deadline, why);

		if (ready < 0)
			return NULL;
		if (ready == 0)
			outcome_fail(&outcome, "reading %s does not end; is it a regular file?",
				     file);
		worker_pump(worker, fds, &outcome);
	}
	if (outcome.state == OUTCOME_OK)
		return TAKE(outcome.emitted) ?: cJSON_CreateArray();
	AUTO_JSON cJSON *reason = outcome_text(&outcome);

	error_set(why, FAULT_BAD_INPUT, "%s", json_string(reason));
	return NULL;
}

static cJSON *ask(struct worker *worker, const cJSON *request, struct error *why)
{
	AUTO_FREE char *arguments = json_print(request);

	return startup_ask(worker, arguments, "AGENTS.md", why);
}

cJSON *startup_read_instructions(struct worker *probe_worker, const struct sandbox *sandbox,
				 struct error *why)
{
	AUTO_JSON cJSON *request = instructions_request_outer(sandbox);

	return ask(probe_worker, request, why);
}

cJSON *startup_read_nested_instructions(const struct sandbox *sandbox, const cJSON *tool,
					const cJSON *call, struct error *why)
{
	AUTO_JSON cJSON *request = instructions_request_nested(sandbox, tool, call);
	AUTO(worker_stop) struct worker reader = { 0 };

	if (!request)
		return cJSON_CreateArray();
	return start_reader(&reader, sandbox, true, why) < 0 ? NULL : ask(&reader, request, why);
}

cJSON *startup_survey(struct worker *probe_worker, const struct sandbox *sandbox)
{
	AUTO_JSON cJSON *request = cJSON_CreateObject();

	/* A listing would make every target depend on the whole directory. */
	if (sandbox->tracks_reads)
		return NULL;
	json_add_bool(request, "survey", true);
	json_add_string(request, "git_dir", sandbox->git_dir);
	AUTO_JSON cJSON *answers = ask(probe_worker, request, &(struct error){ 0 });
	cJSON *survey = cJSON_DetachItemFromArray(answers, 0);

	survey_drop_hidden(survey, sandbox);
	return survey;
}
