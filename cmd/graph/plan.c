/* --plan: a read-only run whose answer is the graph. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "client/jobs.h"
#include "graph/graph.h"
#include "graph/invocation.h"
#include "graph/recordings.h"
#include "graph/totals.h"

#define RUN_ID "plan"

EMBED(plan_task, "cmd/graph/plan_task.txt");

struct planner {
	const struct graph_invocation *args;
	struct event_writer *output;
	struct graph_totals totals;
	struct graph_recordings recordings;
	struct buf task; /* which grows by each plan that is turned down */
	cJSON *plan;
};

static void planner_release(struct planner *planner)
{
	totals_release(&planner->totals);
	recordings_release(&planner->recordings);
	buf_release(&planner->task);
	json_release(&planner->plan);
}

/* The graph's schema, less what a model should not fill in. Each milestone must have a check. */
static cJSON *plan_schema(struct error *why)
{
	cJSON *schema = graph_schema(why);
	cJSON *members = (cJSON *)json_get(schema, "properties");
	cJSON *milestone = (cJSON *)json_get(json_get(members, "milestones"), "items");

	if (!schema)
		return NULL;
	json_remove(members, "$schema");
	json_remove(members, "version");
	json_add_string((cJSON *)json_get(milestone, "required"), NULL, "check");
	return schema;
}

static struct job *start_run(struct planner *planner, struct jobs *jobs,
			     struct recorded_run *recorded, struct error *why)
{
	struct run_settings run = planner->args->run;
	AUTO_JSON cJSON *input = cJSON_CreateArray();
	cJSON *options = json_add(input, NULL, event_new("options"));
	cJSON *message = json_add(input, NULL, event_new("message"));

	if (totals_limit_run(&planner->totals, &run, why) < 0 ||
	    recordings_extract(recorded, &planner->recordings, RUN_ID, why) < 0 ||
	    !json_add(options, "schema", plan_schema(why)))
		return NULL;
	json_add_string(message, "role", "user");
	json_add_string(message, "content", planner->task.data);
	run.replay = recorded->path;
	run.checks = (struct strings){ 0 };
	run.held_out = NULL;
	/* A tool server of the user's confines itself. */
	if (run.tool_servers.count == 0) {
		run.tools.mode = SANDBOX_READONLY;
		run.tools.writable = (struct strings){ 0 };
		run.sandbox_by_flag = true;
	}
	return jobs_start_run(jobs, run, input, why);
}

static int ask_for_plan(struct planner *planner, struct error *why)
{
	AUTO(jobs_release) struct jobs jobs = { 0 };
	AUTO(recorded_run_release) struct recorded_run recorded = { 0 };
	AUTO_JOB struct job *job = start_run(planner, &jobs, &recorded, why);

	if (!job)
		return -1;
	while (!jobs_next(&jobs)->has_ended) {
		totals_add(&planner->totals, job->event);
		jobs_relay(&jobs, planner->output, RUN_ID, job->event->json);
	}
	if (jobs.are_stopped || job->has_failed) {
		*why = jobs.are_stopped ? jobs.stop_reason : job->failure;
		return -1;
	}
	json_release(&planner->plan);
	planner->plan = json_take(job->result, "output");
	return 0;
}

/* One field of a milestone to a line, for people to read and change. */
static void write_plan(struct buf *out, const cJSON *plan)
{
	buf_puts(out, "{\n");
	if (json_get(plan, "description")) {
		buf_puts(out, "  \"description\": ");
		json_write(out, json_get(plan, "description"));
		buf_puts(out, ",\n");
	}
	buf_puts(out, "  \"milestones\": [\n");
	JSON_EACH(milestone, json_get(plan, "milestones")) {
		buf_puts(out, "    {\n");
		JSON_EACH(member, milestone) {
			buf_puts(out, "      ");
			json_write_string(out, member->string);
			buf_puts(out, ": ");
			json_write(out, member);
			buf_puts(out, member->next ? ",\n" : "\n");
		}
		buf_puts(out, milestone->next ? "    },\n" : "    }\n");
	}
	buf_puts(out, "  ]\n}\n");
}

/* The schema cannot rule out cycles or unknown ids, so this sends such plans back to the model. */
static int make_plan(struct planner *planner, struct buf *text, struct error *why)
{
	for (int64_t fixes = 0;; fixes++) {
		AUTO_GRAPH struct graph graph = { 0 };

		if (ask_for_plan(planner, why) < 0)
			return -1;
		buf_release(text);
		write_plan(text, planner->plan);
		if (graph_parse(&graph, "the plan", text->data, why) == 0)
			return 0;
		if (fixes == planner->args->run.max_fixes)
			return error_recast(why, FAULT_STRUCTURED_OUTPUT_INVALID);
		buf_printf(&planner->task, "\n\nThis plan was turned down:\n%sThe reason: %s",
			   text->data, why->text);
	}
}

/* Creates the file atomically, and never replaces one that has appeared meanwhile. */
static int create(const char *path, const struct buf *text, struct error *why)
{
	AUTO_FREE char *draft = xasprintf("%s.%s", path, random_id().text);

	if (file_replace(draft, text->data, text->length, why) < 0)
		return -1;
	if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
		return 0;
	/* NFS has no such rename. */
	if (errno == EINVAL && link(draft, path) == 0) {
		unlink(draft);
		return 0;
	}
	return error_sys(why, FAULT_WRITE_FAILED, "the plan is in %s, as it could not become %s",
			 draft, path);
}

static int plan(struct planner *planner, struct error *why)
{
	const struct graph_invocation *args = planner->args;
	AUTO_BUF struct buf text = { 0 };
	struct stat file;

	if (text_is_blank(args->plan))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--plan is empty; say what is to be done");
	if (text_check(args->plan, strlen(args->plan), why) < 0)
		return error_prefix(why, "--plan");
	if (lstat(args->path, &file) == 0)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"%s exists, and --plan replaces no graph; remove it, or name a new file",
			args->path);
	/* So that a file that cannot be written fails before the plan is paid for. */
	AUTO_CLOSE int probe = file_open_spool(args->path, why);

	buf_printf(&planner->task, "%s\n%s", plan_task, args->plan);
	if (probe < 0 || recordings_load(&planner->recordings, args, why) < 0 ||
	    make_plan(planner, &text, why) < 0)
		return -1;
	return create(args->path, &text, why);
}

int graph_plan(const struct graph_invocation *args, struct filter *filter)
{
	AUTO(planner_release)
	struct planner planner = { args, &filter->output, .totals.started_at = clock_ms() };
	struct error why;
	bool failed = plan(&planner, &why) < 0;
	AUTO_JSON cJSON *result = result_new(failed ? &why : NULL);

	if (!failed) {
		json_add(result, "output", TAKE(planner.plan));
		json_add_string(json_add_object(json_add_array(result, "verified"), NULL), "kind",
				"schema");
	}
	totals_describe(&planner.totals, result);
	return filter_finish(filter, result);
}
