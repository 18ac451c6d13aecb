#include "exec/attempts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "event/result.h"
#include "exec/apply.h"
#include "exec/attempt.h"
#include "exec/totals.h"
#include "proc/temp.h"
#include "store/budget.h"
#include "store/session_dir.h"

/* All the attempts at one prompt. */
struct attempt_group {
	const struct attempts_request *request;
	struct run_settings settings; /* a shallow copy, with the attempts' budget */
	int64_t started_at;
	struct random_id id, run_id; /* the first is the session's */

	struct temp temp; /* holds that budget */
	char *budget;
	struct strings run_files;

	struct attempt each[ATTEMPTS_MAX];
	size_t count;
	struct attempt *winner;
	struct jobs jobs;
	bool has_started;
	char *session_path; /* once the job's own session is stored */
};

static void group_release(struct attempt_group *group)
{
	for (struct attempt *attempt = group->each; attempt < group->each + group->count; attempt++)
		attempt_release(attempt);
	jobs_release(&group->jobs);
	temp_remove(&group->temp);
	free(group->budget);
	strings_release(&group->run_files);
	free(group->session_path);
}

/* Makes --max-total-tokens and --max-cost a budget of all the attempts, within the user's. */
static int share_limits(struct attempt_group *group, struct error *why)
{
	struct run_settings *settings = &group->settings;
	const struct spending caps = { UNCAPPED, settings->max_total_tokens ?: UNCAPPED,
				       settings->max_cost ? (double)settings->max_cost / 1e6 :
							    UNCAPPED };
	AUTO_BUDGET struct budget users = { 0 };

	if (!settings->max_total_tokens && !settings->max_cost)
		return 0;
	if (settings->budget && budget_open(&users, settings->budget, LEDGER_WRITE, why) < 0)
		return error_prefix(why, "--budget");
	if (temp_make(&group->temp, why) < 0)
		return -1;
	strings_add_all(&group->run_files, &settings->run_files);
	if (users.name) {
		strings_add(&group->run_files, users.name);
		strings_add(&group->run_files, users.ledger.path);
	}
	settings->run_files = group->run_files;
	settings->budget = group->budget = path_join(group->temp.path, "attempts-budget.json");
	return budget_create(group->budget, &caps, users.name, why);
}

static void emit(struct attempt_group *group, cJSON *event)
{
	struct error why; /* the caller's last write fails too, and is reported */

	if (group->request->emit(group->request->context, event, &why) < 0 && group->jobs.count > 0)
		jobs_stop(&group->jobs, &why);
}

static void set_ids(const struct attempt_group *group, cJSON *event)
{
	json_set(event, "run_id", cJSON_CreateString(group->run_id.text));
	json_set(event, "session_id", cJSON_CreateString(group->id.text));
}

static void relay_event(struct attempt_group *group, const struct attempt *attempt,
			const cJSON *event)
{
	if (json_member_is(event, "type", "run_start") && !group->has_started) {
		cJSON *start = cJSON_Duplicate(event, true);

		group->has_started = true;
		set_ids(group, start);
		emit(group, start);
	}
	if (!group->has_started || json_member_is(event, "type", "delta") ||
	    json_member_is(event, "type", "patch"))
		return;
	AUTO_FREE char *id = xasprintf("attempt %" PRId64, attempt->number);

	emit(group, job_wrap_event(id, event));
}

static void follow_attempt(struct attempt_group *group, struct attempt *attempt)
{
	const cJSON *event = attempt_follow(attempt);
	struct error reason;

	if (event)
		relay_event(group, attempt, event);
	if (group->winner || !attempt->result || result_exit_code(attempt->result) != EXIT_DONE)
		return;
	group->winner = attempt;
	error_set(&reason, FAULT_CANCELLED, "another attempt has passed");
	jobs_stop(&group->jobs, &reason);
}

/* An interruption must reach the jobs at once. What follows them needs our own settings back. */
static void await_attempts(struct attempt_group *group)
{
	int64_t linger_ms = interrupt_linger(0);
	int output = interrupt_output_fd();

	while (group->jobs.count > 0)
		follow_attempt(group, jobs_next(&group->jobs)->owner);
	interrupt_linger(linger_ms);
	interrupt_watch_output(output);
}

/* The attempts know the shared limits only as a budget, which the user has never heard of. */
static void name_shared_limit(const struct attempt_group *group, struct error *failure)
{
	AUTO_BUDGET struct budget budget = { 0 };
	struct error ignored;

	if (failure->fault != FAULT_BUDGET_SPENT || !group->budget ||
	    budget_open(&budget, group->budget, LEDGER_READ, &ignored) < 0)
		return;
	if (text_equal(budget_spent_cap(&budget), "max_cost"))
		error_set(failure, FAULT_COST_LIMIT,
			  "not done after $%.4f in all; raise --max-cost",
			  budget.balance.spent.cost_usd);
	else if (budget_spent_cap(&budget))
		error_set(failure, FAULT_TOKEN_LIMIT,
			  "not done after %" PRId64 " tokens in all; raise --max-total-tokens",
			  budget.balance.spent.tokens);
}

/* Prefers an attempt that a limit or an error stopped, since the user can act on that. */
static struct attempt *choose_failure(struct attempt_group *group)
{
	for (struct attempt *attempt = group->each; attempt < group->each + group->count; attempt++)
		if (result_exit_code(attempt->result) != EXIT_NO)
			return attempt;
	return group->each;
}

/* The chosen attempt's failure, followed by the codes of those that failed otherwise. */
static void explain_failure(struct attempt_group *group, const struct attempt *chosen,
			    struct error *why)
{
	AUTO_BUF struct buf others = { 0 };

	result_error(chosen->result, why);
	name_shared_limit(group, why);
	for (struct attempt *attempt = group->each; attempt < group->each + group->count;
	     attempt++) {
		struct error failure;

		result_error(attempt->result, &failure);
		name_shared_limit(group, &failure);
		if (failure.fault != why->fault)
			buf_printf(&others, "%" PRId64 ": %s, ", attempt->number,
				   fault_name(failure.fault));
	}
	if (others.length > 0)
		error_prefix(why, "no attempt passed (%s%" PRId64 ": %s)", others.data,
			     chosen->number, fault_name(why->fault));
	else if (group->has_started)
		error_prefix(why, "no attempt passed");
}

static cJSON *new_result(struct attempt_group *group, const struct attempt *chosen)
{
	cJSON *result = cJSON_Duplicate(chosen->result, true);

	for (struct attempt *attempt = group->each; attempt < group->each + group->count; attempt++)
		if (attempt != chosen)
			totals_add_result(result, attempt->result);
	if (group->has_started)
		set_ids(group, result);
	return result;
}

static char *session_path_of(const struct attempt *attempt)
{
	struct error ignored;

	return attempt->session_id ? store_path(attempt->session_id, &ignored) : NULL;
}

/* The job's session starts as a copy of the chosen attempt's, with its patch and no result. */
static int copy_session(struct attempt_group *group, const struct attempt *chosen,
			struct error *why)
{
	AUTO_FREE char *source = session_path_of(chosen);
	AUTO_CLOSE int fd = source ? open(source, O_RDONLY | O_CLOEXEC) : -1;
	off_t size;

	if (fd < 0)
		return 0;
	AUTO_JSON cJSON *events = session_read(fd, source, &size, why);

	for (cJSON *event = events ? events->child : NULL, *next; event; event = next) {
		next = event->next;
		if (json_get(event, "run_id"))
			set_ids(group, event);
		if (json_member_is(event, "type", "result"))
			cJSON_Delete(cJSON_DetachItemViaPointer(events, event));
	}
	if (!events || session_copy(events, group->id.text, NULL, why) < 0)
		return -1;
	group->session_path = store_path(group->id.text, why);
	AUTO_FREE char *from = session_patch_path(source),
		       *to = session_patch_path(group->session_path);

	if (access(from, F_OK) == 0 && link(from, to) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", to);
	return 0;
}

static int end_session(const struct attempt_group *group, const cJSON *snapshot,
		       const cJSON *result, struct error *why)
{
	AUTO(session_close) struct session session = { 0 };

	if (!group->session_path)
		return 0;
	if (session_open(&session, group->session_path, IF_RUNNING_FAIL, why) < 0)
		return -1;
	AUTO_JSON cJSON *stored = session_load(&session, why);

	if (!stored || (snapshot && session_append(&session, snapshot, 0, why) < 0))
		return -1;
	return session_append(&session, result, 0, why);
}

static void remove_sessions(struct attempt_group *group)
{
	struct error why;

	for (struct attempt *attempt = group->each; attempt < group->each + group->count;
	     attempt++) {
		AUTO_FREE char *path = session_path_of(attempt);

		if (path && session_remove(path, &why) < 0)
			log_warn("%s", why.text);
	}
}

/* Returns the path of a file that holds the patch, or NULL. The caller frees it. */
static char *keep_patch(const struct attempt_group *group, const struct attempt *attempt,
			const struct buf *patch)
{
	AUTO_FREE char *name =
		xasprintf("agentpipe-%s-%" PRId64 ".patch", group->id.text, attempt->number);
	AUTO_FREE char *path = group->session_path ? session_patch_path(group->session_path) :
						     path_join(getenv("TMPDIR") ?: "/tmp", name);

	if (group->session_path && access(path, F_OK) == 0)
		return TAKE(path);
	/* Not with base/io.h, which gives way to the signal that may be why the patch is kept. */
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return write(fd, patch->data, patch->length) == (ssize_t)patch->length ? TAKE(path) : NULL;
}

/* Work that was stopped by no fault of its own, as when the workspace has changed under its proof,
 * is kept even where no session holds it. */
static void keep_unjudged_work(struct attempt_group *group)
{
	for (struct attempt *attempt = group->each; attempt < group->each + group->count;
	     attempt++) {
		AUTO_BUF struct buf patch = { 0 };

		if (result_exit_code(attempt->result) == EXIT_RUNTIME)
			attempt_append_patch(attempt, &patch);
		AUTO_FREE char *kept = patch.length > 0 ? keep_patch(group, attempt, &patch) : NULL;

		if (kept)
			log_warn("the changes of attempt %" PRId64 " are kept as a patch in %s",
				 attempt->number, kept);
	}
}

static int apply_winner(struct attempt_group *group, cJSON *result, cJSON **snapshot,
			struct error *why)
{
	AUTO_BUF struct buf patch = { 0 };

	attempt_append_patch(group->winner, &patch);
	if (patch.length == 0) {
		json_set(result, "changes", cJSON_CreateArray());
	} else if (interrupt_check(why) < 0 ||
		   apply_patch(group->request->settings, &patch, result, snapshot, why) < 0) {
		AUTO_FREE char *kept = keep_patch(group, group->winner, &patch);

		return error_prefix(why,
				    "attempt %" PRId64 " passed, but its patch %s%s is not applied",
				    group->winner->number, kept ? "" : "is lost, and", kept ?: "");
	}
	if (group->session_path)
		session_remove_patch(group->session_path);
	return 0;
}

static int deliver_work(struct attempt_group *group, const struct attempt *chosen, cJSON *result,
			cJSON **snapshot, struct error *why)
{
	bool applies = !group->settings.tools.scratch;

	attempt_show_warnings(chosen);
	if (copy_session(group, chosen, why) < 0)
		log_warn("the run is stored only as session %s: %s", chosen->session_id, why->text);
	else if (group->winner)
		remove_sessions(group);
	if (!group->winner && group->settings.no_session)
		keep_unjudged_work(group);
	int status = group->winner && applies ? apply_winner(group, result, snapshot, why) : 0;

	JSON_EACH(event, chosen->events)
		if (!json_member_is(event, "type", "run_start") &&
		    !(applies && json_member_is(event, "type", "patch")))
			emit(group, cJSON_Duplicate(event, true));
	if (*snapshot)
		emit(group, cJSON_Duplicate(*snapshot, true));
	if (status < 0 || interrupt_check(why) < 0)
		return -1;
	if (!group->winner)
		explain_failure(group, chosen, why);
	return group->winner ? 0 : -1;
}

static cJSON *finish_group(struct attempt_group *group)
{
	const struct attempt *chosen = group->winner ?: choose_failure(group);
	AUTO_JSON cJSON *result = new_result(group, chosen), *snapshot = NULL;
	struct error why;

	if (deliver_work(group, chosen, result, &snapshot, &why) < 0) {
		AUTO_JSON cJSON *overruled = result;

		result = result_overrule(overruled, &why);
	}
	json_remove(result, "duration_ms");
	json_add_integer(result, "duration_ms", clock_ms() - group->started_at);
	if (end_session(group, snapshot, result, &why) < 0)
		log_warn("the session lacks its result: %s", why.text);
	return TAKE(result);
}

cJSON *attempts_run(const struct attempts_request *request, struct error *why)
{
	AUTO(group_release)
	struct attempt_group group = { .request = request,
				       .settings = *request->settings,
				       .started_at = clock_ms(),
				       .id = random_id(),
				       .run_id = random_id(),
				       .jobs.holds_stderr = true };

	if (share_limits(&group, why) < 0)
		return NULL;
	while (group.count < request->count) {
		struct attempt *attempt = &group.each[group.count++];

		if (attempt_start(attempt, &group.jobs, (int64_t)group.count, group.id.text,
				  group.settings, request->prompt, why) < 0)
			return NULL;
	}
	await_attempts(&group);
	return finish_group(&group);
}
