/* --status and --dot. */
#include <unistr.h>
#include <uniwidth.h>

#include "base/text.h"
#include "graph/state.h"

enum { ID_COLUMN_MAX = 32, DETAIL_MAX = 160 };

/* A milestone's status, as --status and --dot show it. */
struct status_row {
	const struct milestone *milestone;
	const char *word;
	struct buf detail;
};

static void status_row_release(struct status_row *row)
{
	buf_release(&row->detail);
}

static void describe_pending(struct status_row *row, const struct graph_state *state,
			     const struct milestone *blocker)
{
	const struct milestone *milestone = row->milestone;
	const struct progress *progress = progress_of(state, milestone);
	struct buf *detail = &row->detail;

	row->word = blocker ? "blocked" : progress->unmet > 0 ? "waiting" : "ready";
	if (blocker)
		buf_printf(detail, "by %s", blocker->id);
	for (size_t i = 0; !blocker && i < milestone->need_count; i++)
		if (progress_of(state, milestone->needs[i])->status != STATUS_DONE)
			buf_printf(detail, "%s%s", detail->length ? ", " : "for ",
				   milestone->needs[i]->id);
	if (progress->is_outdated)
		buf_printf(detail, "%s(again, since the graph has changed)",
			   detail->length ? " " : "");
}

static struct status_row status_row_of(const struct graph_state *state,
				       const struct milestone *milestone,
				       const struct milestone *blocker)
{
	const struct progress *progress = progress_of(state, milestone);
	struct status_row row = { milestone, milestone_status_name(progress->status) };
	const char *told = progress->status == STATUS_DONE ? "output" : "reason";

	if (progress->status == STATUS_PENDING)
		describe_pending(&row, state, blocker);
	if (progress->status == STATUS_STARTED)
		row.word = state->owner ? "running" : "interrupted";
	buf_puts(&row.detail, json_get_string_or(progress->latest, told, ""));
	return row;
}

static void append_line(struct buf *out, const char *text, size_t max)
{
	size_t length = strnlen(text, max + 1);

	text_append_visible(out, text, length > max ? text_floor(text, max) : length,
			    TEXT_ONE_LINE);
	buf_puts(out, length > max ? "..." : "");
}

static int width_of(const char *text)
{
	return u8_strwidth((const uint8_t *)text, "UTF-8");
}

static void write_row(struct buf *out, const struct status_row *row, int column)
{
	buf_printf(out, "%-11s  ", row->word);
	size_t start = out->length;

	append_line(out, row->milestone->id, strlen(row->milestone->id));
	if (row->detail.length > 0) {
		int width = width_of(out->data + start);

		buf_printf(out, "%*s", MAX(column - width, 0) + 2, "");
		append_line(out, row->detail.data, DETAIL_MAX);
	}
	buf_putc(out, '\n');
}

static void write_object(struct buf *out, const struct status_row *row)
{
	AUTO_JSON cJSON *object = cJSON_CreateObject();

	json_add_string(object, "id", row->milestone->id);
	json_add_string(object, "status", row->word);
	json_add_string(object, "detail", buf_text(&row->detail));
	json_write(out, object);
	buf_putc(out, '\n');
}

/* In a label, Graphviz gives meaning to backslashes and to HTML's entities. A name is escaped in
 * the same way, so that it is its own label. */
static void append_dot_name(struct buf *out, const char *id)
{
	AUTO_BUF struct buf visible = { 0 };

	text_append_visible(&visible, id, strlen(id), TEXT_LINES);
	buf_putc(out, '"');
	for (const char *at = visible.data; *at; at++) {
		if (*at == '"' || *at == '\\')
			buf_putc(out, '\\');
		buf_putc(out, *at);
		buf_puts(out, *at == '&' ? "amp;" : "");
	}
	buf_putc(out, '"');
}

static const char *colour_of(const char *word)
{
	static const struct {
		const char *word, *colour;
	} colours[] = { { "done", "palegreen" },    { "stuck", "lightcoral" },
			{ "failed", "lightcoral" }, { "broken", "lightcoral" },
			{ "blocked", "lightgrey" }, { "ready", "white" },
			{ "waiting", "white" } };

	for (size_t i = 0; i < COUNT_OF(colours); i++)
		if (text_equal(word, colours[i].word))
			return colours[i].colour;
	return "khaki";
}

static void write_node(struct buf *out, const struct status_row *row)
{
	const struct milestone *milestone = row->milestone;

	buf_putc(out, '\t');
	append_dot_name(out, milestone->id);
	buf_printf(out, " [label=\"\\N\\n%s\", fillcolor=%s];\n", row->word, colour_of(row->word));
	for (size_t i = 0; i < milestone->need_count; i++) {
		buf_putc(out, '\t');
		append_dot_name(out, milestone->needs[i]->id);
		buf_puts(out, " -> ");
		append_dot_name(out, milestone->id);
		buf_puts(out, ";\n");
	}
}

static void describe(struct buf *out, const struct graph_state *state,
		     const struct graph_invocation *args)
{
	const struct graph *graph = state->graph;
	AUTO_FREE const struct milestone **blockers = state_find_blockers(state);
	int column = 0;

	for (size_t i = 0; i < graph->count; i++)
		column = MAX(column, MIN(width_of(graph->milestones[i].id), ID_COLUMN_MAX));
	if (args->dot)
		buf_puts(
			out,
			"digraph milestones {\n\trankdir=LR;\n\tnode [shape=box, style=filled];\n");
	for (size_t i = 0; i < graph->count; i++) {
		AUTO(status_row_release)
		struct status_row row = status_row_of(state, &graph->milestones[i], blockers[i]);

		if (args->dot)
			write_node(out, &row);
		else if (args->json)
			write_object(out, &row);
		else
			write_row(out, &row, column);
	}
	if (args->dot)
		buf_puts(out, "}\n");
	else if (!args->json)
		buf_printf(out, "%zu of %zu done\n", state->done_count, graph->count);
}

int graph_report(const struct graph_invocation *args)
{
	AUTO_GRAPH struct graph graph = { 0 };
	AUTO_STATE struct graph_state state = { 0 };
	AUTO_BUF struct buf out = { 0 };
	struct error why;

	if (graph_load(&graph, args->path, &why) < 0 || state_read(&state, &graph, args, &why) < 0)
		return error_report(&why);
	describe(&out, &state, args);
	return io_print(&out, &why) < 0 ? error_report(&why) : EXIT_DONE;
}
