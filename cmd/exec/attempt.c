#include "exec/attempt.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/ci_log.h"
#include "event/result.h"
#include "exec/totals.h"

static const char *const approaches[] = {
	"Reproduce the fault, or run the checks, before you change anything.",
	"Read the tests first, and work back from them.",
	"Make the smallest change that will do.",
	"Think of two ways to do the job, and take the less obvious one.",
};

/* Each attempt but the first is told something of its own. So their requests differ, and with them
 * their entries in a cache, and the replies of a model that always answers alike. */
static char *appended_prompt(const char *users, int64_t number)
{
	if (number == 1)
		return users ? xstrdup(users) : NULL;
	return xasprintf("This is attempt %" PRId64 " at the task, on a copy of its own. %s\n%s",
			 number, approaches[(size_t)(number - 2) % COUNT_OF(approaches)],
			 users ?: "");
}

int attempt_start(struct attempt *attempt, struct jobs *jobs, int64_t number,
		  const char *session_id, struct run_settings settings, const cJSON *prompt,
		  struct error *why)
{
	AUTO_FREE char *appended = appended_prompt(settings.appended_prompt.text, number);
	AUTO_FREE char *trace = totals_trace_path(&settings, number);

	*attempt = (struct attempt){ .number = number,
				     .events = cJSON_CreateArray(),
				     .prompt_left = (size_t)cJSON_GetArraySize(prompt) };
	if (!settings.no_session)
		attempt->session_id = xasprintf("%s-%" PRId64, session_id, number);
	settings.session = attempt->session_id;
	settings.appended_prompt.text = appended;
	settings.trace = trace;
	settings.tools.scratch = true;
	attempt->job = jobs_start_run(jobs, settings, prompt, why);
	if (!attempt->job)
		return -1;
	attempt->job->owner = attempt;
	return 0;
}

/* For a run that has left no result. */
static cJSON *result_from_events(const struct attempt *attempt)
{
	const cJSON *usage = NULL;
	struct error why;

	JSON_EACH(event, attempt->events)
		usage = json_get(event, "session_usage") ?: usage;
	error_set(&why, FAULT_INCOMPLETE_STREAM, "agent-run %s, and left no result",
		  child_ending(attempt->job->wait_status).text);
	cJSON *result = result_new(&why);

	json_add_copy(result, "usage", usage);
	if (json_first(attempt->events))
		json_add_bool(result, "usage_incomplete", true);
	return result;
}

const cJSON *attempt_follow(struct attempt *attempt)
{
	struct job *job = attempt->job;

	if (job->has_ended)
		attempt->result = TAKE(job->result) ?: result_from_events(attempt);
	else if (event_is(job->event, "result"))
		return job->result;
	else if (attempt->prompt_left > 0)
		attempt->prompt_left--;
	else
		return json_add(attempt->events, NULL, cJSON_Duplicate(job->event->json, true));
	return NULL;
}

void attempt_release(struct attempt *attempt)
{
	job_release(&attempt->job);
	json_release(&attempt->events);
	json_release(&attempt->result);
	free(attempt->session_id);
}

void attempt_show_warnings(const struct attempt *attempt)
{
	const struct buf *text = &attempt->job->stderr_text;

	if (text->length > 0)
		log_write(text->data, text->length);
}

void attempt_append_patch(const struct attempt *attempt, struct buf *patch)
{
	JSON_EACH(event, attempt->events)
		if (json_member_is(event, "type", "patch"))
			json_unpack(patch, json_get_string_or(event, "diff", ""));
}
