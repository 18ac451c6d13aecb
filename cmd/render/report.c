/* The exec.result object, and the `json` format, which is that object for the last turn. */
#include "render/report.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "event/result.h"
#include "render/formats.h"

#define CALLS_IN_MEMORY (256 * KIB)

void report_write_fields(struct buf *out, const cJSON *object)
{
	JSON_EACH(field, object) {
		json_write_string(out, field->string);
		buf_putc(out, ':');
		json_write(out, field);
		if (field->next)
			buf_putc(out, ',');
	}
}

void report_add_ids(cJSON *to, const struct view_turn *turn, const cJSON *result)
{
	const char *run = view_turn_field(turn, result, "run_id");
	const char *session = view_turn_field(turn, result, "session_id");
	AUTO_FREE char *turn_id = xasprintf("%s-%" PRId64, run ? run : "none", turn->number);

	json_add_string(to, "runId", run ? run : "none");
	json_add_string(to, "sessionId", session ? session : "none");
	json_add_string(to, "turnId", turn_id);
}

static void add_error(cJSON *to, const cJSON *result)
{
	const cJSON *stated = json_get(result, "error");
	const char *category = json_get_string(stated, "category");
	bool is_known = text_equal(category, "config") || text_equal(category, "internal");
	cJSON *error = json_add_object(to, "error");

	json_add_string(error, "category", is_known ? category : "runtime");
	json_add_string(error, "code", json_get_string(stated, "code"));
	json_add_string(error, "message", result_message(result));
	json_add_bool(error, "retryable", json_get_bool(stated, "retryable"));
}

/* Takes PROVIDER/NAME#VARIANT apart. Only the name, which may hold slashes, has to be there. */
static void add_model(cJSON *to, const char *whole)
{
	AUTO_FREE char *copy = xstrdup(whole);
	char *variant = copy, *name = strsep(&variant, "#");
	cJSON *model = json_add_object(to, "model");

	if (strchr(name, '/'))
		json_add_string(model, "providerId", strsep(&name, "/"));
	json_add_string(model, "modelId", name);
	json_add_string(model, "variant", variant);
}

static void add_tokens(cJSON *to, const cJSON *stated)
{
	static const struct {
		const char *ours, *theirs;
	} counts[] = {
		{ "input_tokens", "inputTokens" },
		{ "output_tokens", "outputTokens" },
		{ "reasoning_tokens", "reasoningTokens" },
		{ "cache_read_tokens", "cacheReadTokens" },
		{ "cache_write_tokens", "cacheWriteTokens" },
	};
	int64_t total = view_total_tokens(stated);

	if (total >= 0) {
		cJSON *usage = json_add_object(to, "usage");

		for (size_t i = 0; i < COUNT_OF(counts); i++)
			if (view_count(stated, counts[i].ours) >= 0)
				json_add_integer(usage, counts[i].theirs,
						 view_count(stated, counts[i].ours));
		json_add_integer(usage, "totalTokens", total);
	}
}

static void add_usage(cJSON *to, const cJSON *result)
{
	int64_t total = view_total_tokens(json_get(result, "usage"));

	add_tokens(to, json_get(result, "usage"));
	json_add_string(to, "usageSource", total >= 0 ? "completed_responses" : "unavailable");
	json_add_bool(to, "usageIncomplete",
		      json_get_bool(result, "usage_incomplete") ||
			      (total < 0 && result_exit_code(result) == EXIT_DONE));
}

void report_add_outcome(cJSON *to, const struct view_turn *turn, const cJSON *result)
{
	const char *model = view_turn_field(turn, result, "model");

	json_add_string(to, "status", result_status(result));
	if (result_exit_code(result) != EXIT_DONE)
		add_error(to, result);
	json_add_integer(to, "durationMs", MAX(view_turn_duration(turn, result), 0));
	if (model)
		add_model(to, model);
	add_usage(to, result);
}

void report_add_tool_io(cJSON *to, const cJSON *call, const cJSON *outcome)
{
	AUTO_BUF struct buf content = { 0 };
	const char *unparsed = json_get_string(call, "invalid_arguments");

	if (unparsed)
		json_add_string(to, "input", unparsed);
	else
		json_add_borrowed(to, "input", json_get(call, "arguments"));
	if (!outcome)
		return;
	content_append_text(&content, json_get(outcome, "content"));
	json_add_string(to, text_equal(view_call_status(outcome), "ok") ? "output" : "error",
			content.data);
}

/* Without room for a spool, the list simply stays in memory. */
static void spill_calls(struct report *report)
{
	struct error ignored;

	if (report->spool < 0)
		report->spool = file_open_spool(NULL, &ignored);
	ssize_t written = write(report->spool, report->calls.data, report->calls.length - 1);

	/* The last byte stays, to show that the list is not empty. */
	buf_drop_front(&report->calls, (size_t)MAX(written, 0));
}

void report_add_call(struct report *report, const cJSON *call, const cJSON *outcome)
{
	AUTO_JSON cJSON *entry = cJSON_CreateObject();

	json_add_string(entry, "toolCallId", json_get_string_or(call, "id", ""));
	json_add_string(entry, "toolName", json_get_string_or(call, "name", ""));
	json_add_string(entry, "status", view_call_status(outcome));
	if (report->include_tool_io)
		report_add_tool_io(entry, call, outcome);
	if (report->calls.length > 0)
		buf_putc(&report->calls, ',');
	json_write(&report->calls, entry);
	if (report->calls.length > CALLS_IN_MEMORY)
		spill_calls(report);
}

void report_clear(struct report *report)
{
	buf_release(&report->calls);
	close_fd(&report->spool);
}

static void write_file_changes(struct buf *out, const struct view_turn *turn)
{
	for (size_t i = 0; i < turn->files.count; i++) {
		const struct view_file *file = turn->files.items[i];

		buf_puts(out, i ? ",{\"path\":" : "{\"path\":");
		json_write_string(out, file->path);
		buf_printf(out,
			   ",\"type\":\"%s\",\"linesAdded\":%" PRId64 ",\"linesDeleted\":%" PRId64
			   "}",
			   file->change, file->added, file->removed);
	}
}

/* Each of these fields is there only if the result has its source. */
static void add_details(cJSON *to, const cJSON *result)
{
	const cJSON *models = json_get(result, "models");
	cJSON *list = json_first(models) ? json_add_array(to, "models") : NULL;

	JSON_EACH(model, models) {
		cJSON *entry = json_add_object(list, NULL);

		add_model(entry, json_get_string_or(model, "model", ""));
		add_tokens(entry, json_get(model, "usage"));
	}
	json_add_string(to, "snapshotId", json_get_string(result, "snapshot_id"));
	if (cJSON_IsArray(json_get(result, "left_out_deleted")))
		json_add_borrowed(to, "leftOutDeleted", json_get(result, "left_out_deleted"));
	if (cJSON_IsArray(json_get(result, "verified")) && json_first(json_get(result, "verified")))
		json_add_borrowed(to, "verified", json_get(result, "verified"));
}

void report_write(const struct report *report, struct view *view, const cJSON *result)
{
	struct buf *out = &view->output->pending;
	AUTO_JSON cJSON *head = cJSON_CreateObject();

	json_add_integer(head, "schemaVersion", EXEC_SCHEMA_VERSION);
	json_add_string(head, "type", "exec.result");
	report_add_ids(head, &view->turn, result);
	report_add_outcome(head, &view->turn, result);
	if (result_exit_code(result) == EXIT_DONE)
		json_add_borrowed(head, "output", json_get(result, "output"));
	add_details(head, result);
	buf_putc(out, '{');
	report_write_fields(out, head);
	buf_puts(out, ",\"toolCalls\":[");
	if (report->spool >= 0)
		output_add_file(view->output, report->spool);
	buf_puts(out, buf_text(&report->calls));
	buf_puts(out, "],\"fileChanges\":[");
	write_file_changes(out, &view->turn);
	buf_puts(out, "]}");
}

struct exec_json {
	struct view view;
	struct report report;
};

static struct report *report_of(struct view *view)
{
	return &((struct exec_json *)view)->report;
}

static void clear(struct view *view)
{
	report_clear(report_of(view));
}

static void on_turn_start(struct view *view, const cJSON *opener)
{
	(void)opener;
	clear(view);
}

static void on_call_end(struct view *view, const cJSON *call, const cJSON *outcome)
{
	report_add_call(report_of(view), call, outcome);
}

static void write_line(struct view *view, const cJSON *result)
{
	report_write(report_of(view), view, result);
	buf_putc(&view->output->pending, '\n');
}

static void on_turn_end(struct view *view, const cJSON *result, bool is_last)
{
	if (is_last)
		write_line(view, result);
}

struct view *json_view(struct output *output, bool include_tool_io)
{
	static const struct view_hooks hooks = { .turn_start = on_turn_start,
						 .call_end = on_call_end,
						 .turn_end = on_turn_end,
						 .failure_only = write_line,
						 .release = clear };
	struct exec_json *json = view_new(sizeof *json, &hooks, output);

	json->report = REPORT(include_tool_io);
	return &json->view;
}
