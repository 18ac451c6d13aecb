#include "exec/doctor.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"
#include "client/event_child.h"
#include "event/result.h"
#include "event/usage.h"
#include "exec/exec.h"
#include "exec/mask.h"
#include "exec/totals.h"
#include "proc/sweep.h"
#include "proc/temp.h"

EMBED(doctor_prompts, "cmd/exec/doctor.json");

#define RUN_TIMEOUT_MS (5 * MINUTE_MS)
#define CODE_FILE "code.txt"
/* Reasoning counts toward the cap, so it is far above what the answers need. */
enum { OUTPUT_TOKENS_MAX = 2048, TOOL_STEPS_MAX = 4 };
/* Some providers cache nothing below 4,096 tokens, and some miss now and then. */
enum { FILLER_LINES = 380, CACHE_TRIES = 3 };
enum { NAME_WIDTH = 7 };

struct doctor {
	const struct invocation *call;
	struct masker *mask;
	struct temp workspace;
	cJSON *prompts; /* the input events of each run, by name */
	int64_t runs;
	struct usage usage; /* of all runs */
	bool has_answered;
	cJSON *events; /* of the latest run */
};

static void doctor_release(struct doctor *doctor)
{
	masker_release(&doctor->mask);
	temp_remove(&doctor->workspace);
	json_release(&doctor->prompts);
	json_release(&doctor->events);
}

static const cJSON *find_from(const cJSON *event, const char *type)
{
	while (event && !json_member_is(event, "type", type))
		event = event->next;
	return event;
}

static const cJSON *find(const struct doctor *doctor, const char *type)
{
	return find_from(json_first(doctor->events), type);
}

/* Runs one of our programs to its end, and keeps its events. */
static int run_program(struct doctor *doctor, const char *program, const struct strings *flags,
		       const cJSON *input, struct error *why)
{
	/* Its failure is in its result, and its stderr would not be masked. */
	struct event_child child = { .process = { .environment = environ, .err = CHILD_NULL } };
	int got;

	json_release(&doctor->events);
	doctor->events = cJSON_CreateArray();
	if (event_child_start(&child, program, flags, why) < 0)
		return -1;
	JSON_EACH(event, input)
		event_child_send(&child, event);
	event_child_end_input(&child);
	while ((got = event_child_read(&child, NEVER, why)) > 0)
		json_add_copy(doctor->events, NULL, child.output.current.json);
	event_child_stop(&child, SWEEP_STOP_MS);
	return got;
}

/* Of the user's settings, only those that choose and reach the model. The result borrows. */
static struct run_settings plain_settings(const struct doctor *doctor)
{
	const struct run_settings *users = &doctor->call->run;
	struct option_group groups[RUN_GROUPS_MAX];
	struct run_settings settings;

	run_settings_init(&settings, groups);
	settings.model = users->model;
	settings.base_url = users->base_url;
	settings.effort = users->effort;
	settings.providers = users->providers;
	settings.budget = users->budget;
	settings.idle_ms = users->idle_ms;
	settings.timeout_ms = users->timeout_ms ?: RUN_TIMEOUT_MS;
	settings.max_output_tokens = users->max_output_tokens ?: OUTPUT_TOKENS_MAX;
	settings.retries = users->has_set_retries ? users->retries : 0;
	settings.has_set_retries = true;
	settings.max_steps = 1;
	settings.max_fixes = 0;
	settings.system_prompt.text = "Be brief.";
	settings.tools.cwd = doctor->workspace.path;
	settings.tools.no_skills = settings.no_instructions = settings.no_tools = true;
	settings.no_session = settings.no_snapshot = settings.no_deltas = true;
	return settings;
}

/* Fails as the run did. */
static int ask(struct doctor *doctor, const char *prompt, struct run_settings settings,
	       struct error *why)
{
	const struct run_settings *users = &doctor->call->run;
	AUTO_FREE char *trace = totals_trace_path(users, ++doctor->runs);
	AUTO_STRINGS struct strings flags = { 0 };
	struct usage usage = { 0 };

	settings.trace = trace;
	if (users->max_cost) {
		settings.max_cost = users->max_cost - (int64_t)(doctor->usage.cost_usd * 1e6);
		if (settings.max_cost <= 0)
			return error_set(why, FAULT_COST_LIMIT, "--max-cost is spent; raise it");
	}
	run_settings_to_flags(&settings, 0, &flags);
	if (run_program(doctor, "agent-run", &flags, json_get(doctor->prompts, prompt), why) < 0)
		return -1;
	const cJSON *result = find(doctor, "result");

	if (!result)
		return error_set(why, FAULT_INCOMPLETE_STREAM, "agent-run left no result");
	usage_read(&usage, json_get(result, "usage"));
	usage_add(&doctor->usage, &usage);
	return result_exit_code(result) == EXIT_DONE ? 0 : result_error(result, why);
}

static bool answer_has(const struct doctor *doctor, const char *word)
{
	return strcasestr(json_get_string_or(find(doctor, "result"), "output", ""), word) != NULL;
}

/* A run goes on without what a server refuses, so a refusal shows only as a retry. */
static const char *refusal_from(const cJSON *event)
{
	for (; (event = find_from(event, "retry")); event = event->next)
		if (json_member_is(event, "code", fault_name(FAULT_PROVIDER_ERROR)) &&
		    !json_get_bool(event, "retryable"))
			return json_get_string(event, "reason");
	return NULL;
}

#define FAIL(why, ...) error_set(why, FAULT_CHECK_FAILED, __VA_ARGS__)

static int check_sandbox(struct doctor *doctor, struct buf *found, struct error *why)
{
	struct tool_settings tools = plain_settings(doctor).tools;
	AUTO_STRINGS struct strings flags = { 0 };

	tools.mode = doctor->call->run.tools.mode;
	options_to_argv(tool_options, &tools, &flags);
	if (run_program(doctor, "agent-tools", &flags, NULL, why) < 0)
		return -1;
	const cJSON *sandbox = json_get(find(doctor, "tools"), "sandbox");
	const cJSON *gaps = json_get(sandbox, "gaps");

	if (!sandbox)
		return FAIL(why, "%s", result_message(find(doctor, "result")));
	if (json_member_is(sandbox, "tier", "none"))
		return FAIL(why, "tools are not confined; leave out --sandbox none");
	buf_printf(found, "tier %s; gaps:%s", json_get_string(sandbox, "tier"),
		   json_first(gaps) ? "" : " none");
	JSON_EACH(gap, gaps)
		buf_printf(found, " %s", json_string(gap));
	return 0;
}

static int check_answer(struct doctor *doctor, struct buf *found, struct error *why)
{
	if (ask(doctor, "answer", plain_settings(doctor), why) < 0)
		return -1;
	doctor->has_answered = true;
	if (!answer_has(doctor, "pong"))
		return FAIL(why, "the model did not say the word that it was asked for; "
				 "check the server's chat template, or use another model");
	buf_printf(found, "the model answered in %" PRId64 " ms",
		   json_get_integer(find(doctor, "result"), "duration_ms", 0));
	return 0;
}

static int check_tools(struct doctor *doctor, struct buf *found, struct error *why)
{
	AUTO_FREE char *code = xasprintf("%" PRIu64, 100000 + random_bits() % 900000);
	AUTO_FREE char *path = path_join(doctor->workspace.path, CODE_FILE);
	AUTO_STRINGS struct strings allowed = { 0 };
	struct run_settings settings = plain_settings(doctor);
	bool has_reasoned = false;

	strings_add(&allowed, "read_file:" CODE_FILE);
	settings.policy.mode = PERMISSION_LISTED;
	settings.policy.allow = allowed;
	settings.tools.mode = doctor->call->run.tools.mode;
	settings.no_tools = false;
	settings.max_steps = TOOL_STEPS_MAX;
	if (file_replace(path, code, strlen(code), why) < 0 ||
	    ask(doctor, "tools", settings, why) < 0)
		return -1;
	const cJSON *call = find(doctor, "tool_call");

	if (!call)
		return FAIL(why, "the model called no tool; turn on the server's parser for tool "
				 "calls, or use a model that was trained for them");
	if (refusal_from(call))
		return FAIL(why,
			    "when the call was sent back, %s; a gateway may be changing the "
			    "model's reasoning, so try without it",
			    refusal_from(call));
	if (!answer_has(doctor, code))
		return FAIL(why, "the answer lacks what the tool returned; check the server's chat "
				 "template, or use another model");
	for (const cJSON *event = json_first(doctor->events); event != call; event = event->next)
		has_reasoned |= json_get(event, "reasoning") != NULL;
	buf_puts(found, has_reasoned ? "a call, its reasoning and its result were taken back" :
				       "a call and its result were taken back; the model showed no "
				       "reasoning, which --effort may turn on");
	return 0;
}

static int check_schema(struct doctor *doctor, struct buf *found, struct error *why)
{
	if (ask(doctor, "schema", plain_settings(doctor), why) < 0) {
		if (why->fault != FAULT_STRUCTURED_OUTPUT_INVALID)
			return -1;
		return FAIL(why, "the answer does not match; the server enforces no schema, so "
				 "allow for more --max-fixes, or use another model");
	}
	buf_puts(found, "the answer matches");
	return 0;
}

static int check_image(struct doctor *doctor, struct buf *found, struct error *why)
{
	int status = ask(doctor, "image", plain_settings(doctor), why);

	if (status == 0 && answer_has(doctor, "green") && answer_has(doctor, "yellow")) {
		buf_puts(found, "the model named its colours");
		return 0;
	}
	const char *refusal = refusal_from(json_first(doctor->events));

	if (status < 0 && (!refusal || error_is_interruption(why)))
		return -1;
	return FAIL(why, "%s; use another model for tasks that have images",
		    refusal ?: "the model did not name its colours");
}

static int check_cache(struct doctor *doctor, struct buf *found, struct error *why)
{
	struct run_settings settings = plain_settings(doctor);
	AUTO_BUF struct buf filler = { 0 };

	for (int i = 0; i < FILLER_LINES; i++)
		buf_puts(&filler, "This line only makes the prompt long enough to be cached.\n");
	settings.system_prompt.text = filler.data;
	for (int i = 0; i < CACHE_TRIES; i++) {
		struct usage usage = { 0 };

		if (ask(doctor, "answer", settings, why) < 0)
			return -1;
		usage_read(&usage, json_get(find(doctor, "result"), "usage"));
		int64_t prompt = usage.input + usage.cache_read + usage.cache_write;

		/* A few tokens of a chat template are cached from any earlier request. */
		if (usage.cache_read > prompt / 4) {
			buf_printf(found, "%" PRId64 " of %" PRId64 " tokens were read from it",
				   usage.cache_read, prompt);
			return 0;
		}
	}
	return FAIL(why,
		    "no hit was reported for a prompt sent %d times, so long runs may cost far "
		    "more; turn on prompt caching at the server or gateway",
		    CACHE_TRIES);
}

static int check_usage(struct doctor *doctor, struct buf *found, struct error *why)
{
	const struct usage *usage = &doctor->usage;

	if (!usage->known)
		return FAIL(why,
			    "the server counts no tokens, so --max-cost and --max-total-tokens "
			    "cannot work; limit runs with --max-steps");
	buf_printf(found, "these checks took %" PRId64 " tokens", usage_tokens(usage));
	if (usage->cost_known)
		buf_printf(found, " and $%.4f", usage->cost_usd);
	else
		buf_puts(found, "; the model has no price, so --max-cost needs --price");
	return 0;
}

static const struct check {
	const char *name;
	/* Says what it found, or fails with the cause and the fix. */
	int (*run)(struct doctor *doctor, struct buf *found, struct error *why);
	bool needs_answer;
} checks[] = {
	{ "sandbox", check_sandbox },	{ "answer", check_answer },
	{ "tools", check_tools, true }, { "schema", check_schema, true },
	{ "image", check_image, true }, { "cache", check_cache, true },
	{ "usage", check_usage, true },
};

static int show(const struct doctor *doctor, const char *verdict, const char *name,
		const char *text, struct error *why)
{
	AUTO_BUF struct buf masked = { 0 }, line = { 0 };

	masker_append(doctor->mask, &masked, text, strlen(text));
	buf_printf(&line, "%s  %-*s  ", verdict, NAME_WIDTH, name);
	text_append_visible(&line, masked.data, masked.length, TEXT_ONE_LINE);
	buf_putc(&line, '\n');
	return io_write(STDOUT_FILENO, line.data, line.length, why);
}

/* Returns 1 if the check has failed, and -1 if no other can follow. */
static int run_check(struct doctor *doctor, const struct check *check, struct error *why)
{
	AUTO_BUF struct buf found = { 0 };
	struct error failure;

	if (check->needs_answer && !doctor->has_answered)
		return show(doctor, "skip", check->name, "it needs an answer", why);
	bool has_failed = check->run(doctor, &found, &failure) < 0;
	const char *refusal = refusal_from(json_first(doctor->events));

	if (refusal)
		buf_printf(&found, ", on another attempt after %s", refusal);
	json_release(&doctor->events);
	if (interrupt_check(why) < 0 || show(doctor, has_failed ? "FAIL" : "pass", check->name,
					     has_failed ? failure.text : found.data, why) < 0)
		return -1;
	return has_failed;
}

int exec_doctor(const struct invocation *call, struct error *why)
{
	AUTO(doctor_release) struct doctor doctor = { .call = call, .mask = masker_new() };
	AUTO_BUF struct buf settings = { 0 };
	struct error unfit;
	int exit_code = EXIT_DONE;

	if (call->format != OUTPUT_TEXT)
		return error_set(why, FAULT_BAD_INVOCATION, "doctor writes only text");
	doctor.prompts = json_parse(doctor_prompts, strlen(doctor_prompts), JSON_STRICT, why);
	if (temp_make(&doctor.workspace, why) < 0)
		return -1;
	bool is_ready = exec_status_of_model(call, &settings, &unfit) == 0;

	buf_putc(&settings, '\n');
	if (io_write(STDOUT_FILENO, settings.data, settings.length, why) < 0)
		return error_report(why);
	if (!is_ready)
		return show(&doctor, "FAIL", "model", unfit.text, why) < 0 ?
			       error_report(why) :
			       error_exit_code(&unfit);
	for (size_t i = 0; i < COUNT_OF(checks); i++) {
		int outcome = run_check(&doctor, &checks[i], why);

		if (outcome < 0)
			return error_report(why);
		if (outcome > 0)
			exit_code = EXIT_NO;
	}
	return exit_code;
}
