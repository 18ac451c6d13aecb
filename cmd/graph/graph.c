#include "graph/graph.h"

#include <stdlib.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "json/locate.h"
#include "json/saved.h"
#include "schema/schema.h"

#define GRAPH_FILE_MAX (64 * MIB)
enum { GRAPH_VERSION = 1, MILESTONES_MAX = 100000, CYCLE_SHOWN_MAX = 12 };

EMBED(graph_schema_text, "schemas/graph.json");

cJSON *graph_schema(struct error *why)
{
	return json_parse(graph_schema_text, strlen(graph_schema_text), JSON_STRICT, why);
}

/* Puts the file, and the line on which a value starts, before an error. */
static int locate(const struct graph *graph, const cJSON *value, struct error *why)
{
	size_t line;

	json_find_lines(graph->text.data, graph->json, &value, &line, 1);
	return error_prefix(why, "%s:%zu", graph->name, MAX(line, 1));
}

#define REFUSE(graph, value, why, ...) \
	(error_set(why, FAULT_BAD_INPUT, __VA_ARGS__), locate(graph, value, why))

static int check_shape(const struct graph *graph, struct error *why)
{
	const cJSON *version = json_get(graph->json, "version");
	const cJSON *list = json_get(graph->json, "milestones");

	if (json_integer(version, 0) > GRAPH_VERSION)
		return REFUSE(graph, version, why,
			      "the graph is newer than this program; upgrade agentpipe");
	if (cJSON_GetArraySize(list) > MILESTONES_MAX)
		return REFUSE(graph, list, why, "there are more milestones than the limit of %d",
			      MILESTONES_MAX);
	AUTO_JSON cJSON *document = graph_schema(why);
	AUTO_SCHEMA struct schema *schema =
		document ?
			schema_compile(document, &(struct schema_options){ .trusted = true }, why) :
			NULL;
	AUTO_FAULTS struct schema_faults faults = { 0 };
	int valid = schema ? schema_validate(schema, graph->json, &faults, why) : -1;

	if (valid < 0)
		return error_prefix(why, "%s", graph->name);
	if (!valid)
		return REFUSE(graph, faults.items[0].value, why, "%s: %s",
			      schema_fault_place(&faults.items[0]), faults.items[0].reason);
	if (!json_first(list))
		return REFUSE(graph, list, why, "the graph is empty; give it a milestone");
	return 0;
}

static int add_milestone(struct graph *graph, const cJSON *json, struct error *why)
{
	struct milestone *milestone = &graph->milestones[graph->count];
	const char *id = json_get_string(json, "id"), *check = json_get_string(json, "check");

	*milestone = (struct milestone){ graph->count++, json, id, json_get_string(json, "prompt"),
					 check };
	if (text_is_blank(id))
		return REFUSE(graph, json_get(json, "id"), why, "the id is empty");
	if (table_get(&graph->by_id, id))
		return REFUSE(graph, json_get(json, "id"), why,
			      "an earlier milestone has the id '%s' too", id);
	if (text_is_blank(milestone->prompt))
		return REFUSE(graph, json_get(json, "prompt"), why,
			      "the prompt of '%s' is empty; say what is to be done", id);
	if (check && text_is_blank(check))
		return REFUSE(graph, json_get(json, "check"), why,
			      "the check of '%s' is empty, and would always pass", id);
	if (check && json_has_nul(check))
		return REFUSE(graph, json_get(json, "check"), why,
			      "the check of '%s' holds a NUL, which no command can", id);
	table_put(&graph->by_id, id, milestone);
	return 0;
}

static int link_needs(struct graph *graph, struct milestone *milestone, struct error *why)
{
	JSON_EACH(name, json_get(milestone->json, "needs")) {
		struct milestone *need = table_get(&graph->by_id, json_string(name));

		if (!need)
			return REFUSE(graph, name, why,
				      "'%s' needs '%s', which is no milestone's id", milestone->id,
				      json_string(name));
		if (need->dependant_count > 0 &&
		    need->dependants[need->dependant_count - 1] == milestone)
			continue;
		*PUSH(need->dependants, need->dependant_count) = milestone;
		*PUSH(milestone->needs, milestone->need_count) = need;
	}
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	return strcmp((*(struct milestone *const *)a)->id, (*(struct milestone *const *)b)->id);
}

/* The digest does not depend on the layout of the file, or on the order of `needs`. */
static void compute_definition(struct milestone *milestone)
{
	AUTO_BUF struct buf text = { 0 };

	if (milestone->need_count > 1)
		qsort(milestone->needs, milestone->need_count, sizeof(struct milestone *),
		      compare_ids);
	json_write_string(&text, milestone->id);
	json_write_string(&text, milestone->prompt);
	json_write_string(&text, milestone->check ?: "");
	for (size_t i = 0; i < milestone->need_count; i++)
		json_write_string(&text, milestone->needs[i]->id);
	milestone->definition = digest_of(text.data, text.length);
}

/* Each milestone that could not be ordered needs another one, so these needs lead to a cycle. */
static const struct milestone *unordered_need(const struct milestone *milestone,
					      const size_t *unmet)
{
	struct milestone *const *need = milestone->needs;

	while (unmet[(*need)->index] == 0)
		need++;
	return *need;
}

static int refuse_cycle(const struct graph *graph, const size_t *unmet, struct error *why)
{
	AUTO_FREE bool *seen = xcalloc(graph->count, sizeof *seen);
	AUTO_BUF struct buf cycle = { 0 };
	const struct milestone *first = graph->milestones;

	while (unmet[first->index] == 0)
		first++;
	for (; !seen[first->index]; first = unordered_need(first, unmet))
		seen[first->index] = true;
	const struct milestone *at = first;

	for (int shown = 0; shown == 0 || at != first; at = unordered_need(at, unmet)) {
		if (shown++ == CYCLE_SHOWN_MAX) {
			buf_puts(&cycle, "... -> ");
			break;
		}
		buf_printf(&cycle, "%s -> ", at->id);
	}
	return REFUSE(graph, json_get(first->json, "needs"), why, "the needs form a cycle: %s%s",
		      cycle.data, first->id);
}

static int put_in_order(struct graph *graph, struct error *why)
{
	AUTO_FREE size_t *unmet = xcalloc(graph->count, sizeof *unmet);
	size_t ordered = 0;

	graph->order = xcalloc(graph->count, sizeof(struct milestone *));
	for (size_t i = 0; i < graph->count; i++)
		if ((unmet[i] = graph->milestones[i].need_count) == 0)
			graph->order[ordered++] = &graph->milestones[i];
	for (size_t next = 0; next < ordered; next++) {
		const struct milestone *met = graph->order[next];

		for (size_t i = 0; i < met->dependant_count; i++)
			if (--unmet[met->dependants[i]->index] == 0)
				graph->order[ordered++] = met->dependants[i];
	}
	return ordered == graph->count ? 0 : refuse_cycle(graph, unmet, why);
}

static int build(struct graph *graph, struct error *why)
{
	graph->json = json_parse(graph->text.data, graph->text.length, JSON_STRICT, why);
	if (!graph->json && json_is_yaml(graph->name, graph->text.data))
		error_set(why, FAULT_BAD_INPUT, JSON_NOT_YAML);
	if (!graph->json)
		return error_prefix(why, "%s", graph->name);
	if (check_shape(graph, why) < 0)
		return -1;
	const cJSON *list = json_get(graph->json, "milestones");

	graph->milestones = xcalloc((size_t)cJSON_GetArraySize(list), sizeof *graph->milestones);
	JSON_EACH(item, list)
		if (add_milestone(graph, item, why) < 0)
			return -1;
	for (size_t i = 0; i < graph->count; i++) {
		if (link_needs(graph, &graph->milestones[i], why) < 0)
			return -1;
		compute_definition(&graph->milestones[i]);
	}
	return put_in_order(graph, why);
}

int graph_load(struct graph *graph, const char *path, struct error *why)
{
	graph->name = file_label(path);
	return file_read_text(path, &graph->text, GRAPH_FILE_MAX, why) < 0 ? -1 : build(graph, why);
}

int graph_parse(struct graph *graph, const char *name, const char *text, struct error *why)
{
	graph->name = name;
	buf_puts(&graph->text, text);
	return build(graph, why);
}

void milestone_list_may_change(const struct milestone *milestone, struct strings *patterns)
{
	JSON_EACH(pattern, json_get(milestone->json, "may_change"))
		strings_add(patterns, json_string(pattern));
}

bool graph_has_changed(const struct graph *graph)
{
	AUTO_BUF struct buf now = { 0 };
	struct error why;

	if (file_read_text(graph->name, &now, GRAPH_FILE_MAX, &why) < 0)
		return !error_is_interruption(&why);
	return !text_equal(now.data, graph->text.data);
}

void graph_release(struct graph *graph)
{
	for (size_t i = 0; i < graph->count; i++) {
		free(graph->milestones[i].needs);
		free(graph->milestones[i].dependants);
	}
	free(graph->milestones);
	free(graph->order);
	table_release(&graph->by_id);
	json_release(&graph->json);
	buf_release(&graph->text);
}
