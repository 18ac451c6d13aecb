#include "exec/attempt.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/ci_log.h"
#include "base/clock.h"
#include "base/file.h"
#include "event/result.h"
#include "exec/totals.h"

#define STDERR_MAX (64 * KIB)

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

int attempt_start(struct attempt *attempt, int64_t number, const char *job_id,
		  struct run_settings settings, const cJSON *prompt, struct error *why)
{
	AUTO_FREE char *appended = appended_prompt(settings.appended_prompt.text, number);
	AUTO_FREE char *trace = totals_trace_path(&settings, number);
	AUTO_STRINGS struct strings flags = { 0 };

	*attempt = (struct attempt){ .number = number,
				     .events = cJSON_CreateArray(),
				     .stderr_fd = file_in_memory("", 0, why),
				     .prompt_left = (size_t)cJSON_GetArraySize(prompt) };
	if (attempt->stderr_fd < 0)
		return -1;
	if (!settings.no_session)
		attempt->session_id = xasprintf("%s-%" PRId64, job_id, number);
	settings.session = attempt->session_id;
	settings.appended_prompt.text = appended;
	settings.trace = trace;
	settings.tools.scratch = true;
	settings.timeout_ms = 0; /* ours stops it */
	run_settings_to_flags(&settings, 0, &flags);
	attempt->child.process = (struct child){ .environment = environ,
						 .err = CHILD_GIVEN,
						 .err_fd = attempt->stderr_fd };
	if (event_child_start(&attempt->child, "agent-run", &flags, why) < 0)
		return -1;
	JSON_EACH(event, prompt)
		event_child_send(&attempt->child, event);
	event_child_end_input(&attempt->child);
	return 0;
}

bool attempt_is_running(const struct attempt *attempt)
{
	return attempt->child.process.pid > 0;
}

const cJSON *attempt_next(struct attempt *attempt)
{
	struct event *event = &attempt->child.output.current;
	struct error ignored;

	while (event_child_ready(&attempt->child)) {
		if (event_child_read(&attempt->child, NEVER, &ignored) <= 0) {
			attempt_stop(attempt);
		} else if (event_is(event, "result")) {
			json_release(&attempt->result);
			return attempt->result = TAKE(event->json);
		} else if (attempt->prompt_left > 0) {
			attempt->prompt_left--;
		} else {
			return json_add(attempt->events, NULL, TAKE(event->json));
		}
	}
	return NULL;
}

void attempt_stop(struct attempt *attempt)
{
	int status = event_child_stop(&attempt->child, SECOND_MS);
	const cJSON *usage = NULL;
	struct error why;

	if (attempt->result)
		return;
	JSON_EACH(event, attempt->events)
		usage = json_get(event, "session_usage") ?: usage;
	error_set(&why, FAULT_INCOMPLETE_STREAM, "agent-run %s, and left no result",
		  child_ending(status).text);
	attempt->result = result_new(&why);
	json_add_copy(attempt->result, "usage", usage);
	if (json_first(attempt->events))
		json_add_bool(attempt->result, "usage_incomplete", true);
}

void attempt_release(struct attempt *attempt)
{
	event_child_stop(&attempt->child, 0);
	close_fd(&attempt->stderr_fd);
	json_release(&attempt->events);
	json_release(&attempt->result);
	free(attempt->session_id);
}

void attempt_show_warnings(const struct attempt *attempt)
{
	AUTO_FREE char *text = xmalloc(STDERR_MAX);
	ssize_t length = pread(attempt->stderr_fd, text, STDERR_MAX, 0);

	/* Its last line is then its failure, which the job's result tells. */
	if (length > 0 && json_get(attempt->result, "reported_to"))
		for (length--; length > 0 && text[length - 1] != '\n';)
			length--;
	if (length > 0)
		log_write(text, (size_t)length);
}

void attempt_append_patch(const struct attempt *attempt, struct buf *patch)
{
	JSON_EACH(event, attempt->events)
		if (json_member_is(event, "type", "patch"))
			json_unpack(patch, json_get_string_or(event, "diff", ""));
}
