#include "exec/attempts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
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
#include "proc/sweep.h"
#include "proc/temp.h"
#include "store/budget.h"
#include "store/session_dir.h"

/* How long a cancelled attempt has to stop its commands and say what it has used. */
#define STOP_MS SWEEP_STOP_MS
/* Our waits outlast a signal, so we look for one this often. */
enum { TICK_MS = 50 };

struct job {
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
	int64_t kill_at; /* NEVER until the attempts are cancelled */
	bool has_started;
	char *session_path; /* once the job's own session is stored */
};

static void job_release(struct job *job)
{
	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++)
		attempt_release(attempt);
	temp_remove(&job->temp);
	free(job->budget);
	strings_release(&job->run_files);
	free(job->session_path);
}

/* Makes --max-total-tokens and --max-cost a budget of all the attempts, within the user's. */
static int share_limits(struct job *job, struct error *why)
{
	struct run_settings *settings = &job->settings;
	const struct spending caps = { UNCAPPED, settings->max_total_tokens ?: UNCAPPED,
				       settings->max_cost ? (double)settings->max_cost / 1e6 :
							    UNCAPPED };
	AUTO_BUDGET struct budget users = { 0 };

	if (!settings->max_total_tokens && !settings->max_cost)
		return 0;
	if (settings->budget && budget_open(&users, settings->budget, LEDGER_WRITE, why) < 0)
		return error_prefix(why, "--budget");
	if (temp_make(&job->temp, why) < 0)
		return -1;
	strings_add_all(&job->run_files, &settings->run_files);
	if (users.name) {
		strings_add(&job->run_files, users.name);
		strings_add(&job->run_files, users.ledger.path);
	}
	settings->run_files = job->run_files;
	settings->budget = job->budget = path_join(job->temp.path, "attempts-budget.json");
	return budget_create(job->budget, &caps, users.name, why);
}

static void cancel_attempts(struct job *job)
{
	/* A second signal would kill an attempt before it has saved its work. */
	if (job->kill_at != NEVER)
		return;
	job->kill_at = clock_ms() + STOP_MS;
	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++)
		child_signal(&attempt->child.process, SIGTERM);
}

static void emit(struct job *job, cJSON *event)
{
	struct error ignored; /* the caller's last write fails too, and is reported */

	if (job->request->emit(job->request->context, event, &ignored) < 0)
		cancel_attempts(job);
}

static void set_ids(const struct job *job, cJSON *event)
{
	json_set(event, "run_id", cJSON_CreateString(job->run_id.text));
	json_set(event, "session_id", cJSON_CreateString(job->id.text));
}

static void relay_event(struct job *job, const struct attempt *attempt, const cJSON *event)
{
	if (json_member_is(event, "type", "run_start") && !job->has_started) {
		cJSON *start = cJSON_Duplicate(event, true);

		job->has_started = true;
		set_ids(job, start);
		emit(job, start);
	}
	if (!job->has_started || json_member_is(event, "type", "delta") ||
	    json_member_is(event, "type", "patch"))
		return;
	AUTO_FREE char *id = xasprintf("attempt %" PRId64, attempt->number);
	cJSON *wrapper = event_new("child");

	json_add_string(wrapper, "id", id);
	json_add_borrowed(wrapper, "event", event);
	emit(job, wrapper);
}

/* Returns whether any is still running. */
static bool read_attempts(struct job *job, const struct pollfd *fds)
{
	bool is_running = false;

	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++) {
		event_child_pump(&attempt->child, fds + (attempt - job->each) * EVENT_CHILD_FDS);
		for (const cJSON *event; (event = attempt_next(attempt));)
			relay_event(job, attempt, event);
		is_running |= attempt_is_running(attempt);
		if (!job->winner && !attempt_is_running(attempt) &&
		    result_exit_code(attempt->result) == EXIT_DONE)
			job->winner = attempt;
	}
	return is_running;
}

static void await_attempts(struct job *job)
{
	struct pollfd fds[ATTEMPTS_MAX * EVENT_CHILD_FDS];
	struct error why;

	do {
		if (job->winner || interrupt_check(&why) < 0)
			cancel_attempts(job);
		for (size_t i = 0; i < job->count; i++)
			event_child_poll(&job->each[i].child, fds + i * EVENT_CHILD_FDS);
	} while (interrupt_poll(fds, job->count * EVENT_CHILD_FDS, clock_ms() + TICK_MS, &why) >=
			 0 &&
		 read_attempts(job, fds) && clock_ms() < job->kill_at);
	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++)
		if (clock_ms() >= job->kill_at)
			child_signal(&attempt->child.process, SIGKILL);
	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++)
		attempt_stop(attempt);
}

/* The attempts know the shared limits only as a budget, which the user has never heard of. */
static void name_shared_limit(const struct job *job, struct error *failure)
{
	AUTO_BUDGET struct budget budget = { 0 };
	struct error ignored;

	if (failure->fault != FAULT_BUDGET_SPENT || !job->budget ||
	    budget_open(&budget, job->budget, LEDGER_READ, &ignored) < 0)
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

/* An attempt that came to a verdict says less about what to do next than one that was stopped. */
static struct attempt *choose_failure(struct job *job)
{
	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++)
		if (result_exit_code(attempt->result) != EXIT_NO)
			return attempt;
	return job->each;
}

/* The chosen attempt's failure, followed by the codes of those that failed otherwise. */
static void explain_failure(struct job *job, const struct attempt *chosen, struct error *why)
{
	AUTO_BUF struct buf others = { 0 };

	result_error(chosen->result, why);
	name_shared_limit(job, why);
	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++) {
		struct error failure;

		result_error(attempt->result, &failure);
		name_shared_limit(job, &failure);
		if (failure.fault != why->fault)
			buf_printf(&others, "%" PRId64 ": %s, ", attempt->number,
				   fault_name(failure.fault));
	}
	if (others.length > 0)
		error_prefix(why, "no attempt passed (%s%" PRId64 ": %s)", others.data,
			     chosen->number, fault_name(why->fault));
	else if (job->has_started)
		error_prefix(why, "no attempt passed");
}

static cJSON *new_result(struct job *job, const struct attempt *chosen)
{
	cJSON *result = cJSON_Duplicate(chosen->result, true);

	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++)
		if (attempt != chosen)
			totals_add(result, attempt->result);
	if (job->has_started)
		set_ids(job, result);
	return result;
}

static char *session_path_of(const struct attempt *attempt)
{
	struct error ignored;

	return attempt->session_id ? store_path(attempt->session_id, &ignored) : NULL;
}

/* The job's session starts as a copy of the chosen attempt's, with its patch and no result. */
static int copy_session(struct job *job, const struct attempt *chosen, struct error *why)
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
			set_ids(job, event);
		if (json_member_is(event, "type", "result"))
			cJSON_Delete(cJSON_DetachItemViaPointer(events, event));
	}
	if (!events || session_copy(events, job->id.text, NULL, why) < 0)
		return -1;
	job->session_path = store_path(job->id.text, why);
	AUTO_FREE char *from = session_patch_path(source),
		       *to = session_patch_path(job->session_path);

	if (access(from, F_OK) == 0 && link(from, to) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", to);
	return 0;
}

static int end_session(const struct job *job, const cJSON *snapshot, const cJSON *result,
		       struct error *why)
{
	AUTO(session_close) struct session session = { 0 };

	if (!job->session_path)
		return 0;
	if (session_open(&session, job->session_path, IF_RUNNING_FAIL, why) < 0)
		return -1;
	AUTO_JSON cJSON *stored = session_load(&session, why);

	if (!stored || (snapshot && session_append(&session, snapshot, 0, why) < 0))
		return -1;
	return session_append(&session, result, 0, why);
}

static void remove_sessions(struct job *job)
{
	struct error why;

	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++) {
		AUTO_FREE char *path = session_path_of(attempt);

		if (path && session_remove(path, &why) < 0)
			log_warn("%s", why.text);
	}
}

/* Returns the path of a file that holds the patch, or NULL. The caller frees it. */
static char *keep_patch(const struct job *job, const struct attempt *attempt,
			const struct buf *patch)
{
	AUTO_FREE char *name =
		xasprintf("agentpipe-%s-%" PRId64 ".patch", job->id.text, attempt->number);
	AUTO_FREE char *path = job->session_path ? session_patch_path(job->session_path) :
						   path_join(getenv("TMPDIR") ?: "/tmp", name);

	if (job->session_path && access(path, F_OK) == 0)
		return TAKE(path);
	/* Not with base/io.h, which gives way to the signal that may be why the patch is kept. */
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return write(fd, patch->data, patch->length) == (ssize_t)patch->length ? TAKE(path) : NULL;
}

/* Work that was stopped by no fault of its own, as when the workspace has changed under its proof,
 * is kept even where no session holds it. */
static void keep_unjudged_work(struct job *job)
{
	for (struct attempt *attempt = job->each; attempt < job->each + job->count; attempt++) {
		AUTO_BUF struct buf patch = { 0 };

		if (result_exit_code(attempt->result) == EXIT_RUNTIME)
			attempt_append_patch(attempt, &patch);
		AUTO_FREE char *kept = patch.length > 0 ? keep_patch(job, attempt, &patch) : NULL;

		if (kept)
			log_warn("the changes of attempt %" PRId64 " are kept as a patch in %s",
				 attempt->number, kept);
	}
}

static int apply_winner(struct job *job, cJSON *result, cJSON **snapshot, struct error *why)
{
	AUTO_BUF struct buf patch = { 0 };

	attempt_append_patch(job->winner, &patch);
	if (patch.length == 0) {
		json_set(result, "changes", cJSON_CreateArray());
	} else if (interrupt_check(why) < 0 ||
		   apply_patch(job->request->settings, &patch, result, snapshot, why) < 0) {
		AUTO_FREE char *kept = keep_patch(job, job->winner, &patch);

		return error_prefix(why,
				    "attempt %" PRId64 " passed, but its patch %s%s is not applied",
				    job->winner->number, kept ? "" : "is lost, and", kept ?: "");
	}
	if (job->session_path)
		session_remove_patch(job->session_path);
	return 0;
}

static int deliver_work(struct job *job, const struct attempt *chosen, cJSON *result,
			cJSON **snapshot, struct error *why)
{
	bool applies = !job->settings.tools.scratch;

	attempt_show_warnings(chosen);
	if (copy_session(job, chosen, why) < 0)
		log_warn("the run is stored only as session %s: %s", chosen->session_id, why->text);
	else if (job->winner)
		remove_sessions(job);
	if (!job->winner && job->settings.no_session)
		keep_unjudged_work(job);
	int status = job->winner && applies ? apply_winner(job, result, snapshot, why) : 0;

	JSON_EACH(event, chosen->events)
		if (!json_member_is(event, "type", "run_start") &&
		    !(applies && json_member_is(event, "type", "patch")))
			emit(job, cJSON_Duplicate(event, true));
	if (*snapshot)
		emit(job, cJSON_Duplicate(*snapshot, true));
	if (status < 0 || interrupt_check(why) < 0)
		return -1;
	if (!job->winner)
		explain_failure(job, chosen, why);
	return job->winner ? 0 : -1;
}

static cJSON *finish_job(struct job *job)
{
	const struct attempt *chosen = job->winner ?: choose_failure(job);
	AUTO_JSON cJSON *result = new_result(job, chosen), *snapshot = NULL;
	struct error why;

	if (deliver_work(job, chosen, result, &snapshot, &why) < 0) {
		AUTO_JSON cJSON *overruled = result;

		result = result_overrule(overruled, &why);
	}
	json_remove(result, "duration_ms");
	json_add_integer(result, "duration_ms", clock_ms() - job->started_at);
	if (end_session(job, snapshot, result, &why) < 0)
		log_warn("the session lacks its result: %s", why.text);
	return TAKE(result);
}

cJSON *attempts_run(const struct attempts_request *request, struct error *why)
{
	AUTO(job_release)
	struct job job = { .request = request,
			   .settings = *request->settings,
			   .started_at = clock_ms(),
			   .id = random_id(),
			   .run_id = random_id(),
			   .kill_at = NEVER };

	if (share_limits(&job, why) < 0)
		return NULL;
	while (job.count < request->count) {
		struct attempt *attempt = &job.each[job.count++];

		if (attempt_start(attempt, (int64_t)job.count, job.id.text, job.settings,
				  request->prompt, why) < 0)
			return NULL;
	}
	await_attempts(&job);
	return finish_job(&job);
}
