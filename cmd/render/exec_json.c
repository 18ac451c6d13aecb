/* The `json` format: one line about the last turn. */
#include "render/formats.h"
#include "render/report.h"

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
