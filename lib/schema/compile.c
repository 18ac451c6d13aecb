/* The shape of the graph: which nodes there are, and where references lead. */
#include <stdlib.h>

#include "base/text.h"
#include "schema/node.h"
#include "schema/uri.h"

#define SCOPES_MAX 1024
/* How many more nodes than subschemas the dynamic scopes may make. */
#define EXTRA_NODES_MAX 200000
#define IN_PLACE_DEPTH_MAX 2048

/* The resources on the way here that brought a new dynamic anchor, the innermost first. */
struct scope {
	const struct scope *outer;
	const struct resource *resource;
};

static struct schema_place *outermost_anchor(const struct scope *scope, const char *name)
{
	struct schema_place *found = NULL;

	for (; scope; scope = scope->outer)
		found = table_get(&scope->resource->dynamic_anchors, name) ?: found;
	return found;
}

static struct scope *enter(struct schema *schema, struct scope *outer,
			   const struct resource *resource)
{
	const struct strings *names = &resource->dynamic_names;
	size_t bound = 0;

	while (bound < names->count && outermost_anchor(outer, names->items[bound]))
		bound++;
	if (bound == names->count)
		return outer;
	for (size_t i = 0; i < schema->scope_count; i++)
		if (schema->scopes[i]->outer == outer && schema->scopes[i]->resource == resource)
			return schema->scopes[i];
	struct scope *scope = xmalloc(sizeof *scope);

	*scope = (struct scope){ outer, resource };
	return *PUSH(schema->scopes, schema->scope_count) = scope;
}

static struct node *add_node(struct schema *schema, struct schema_place *place, struct scope *scope)
{
	struct node *node = xmalloc(sizeof *node);

	*node = (struct node){ .types = TYPE_ANY, .place = place, .scope = scope };
	return *PUSH(schema->nodes, schema->node_count) = node;
}

struct node *compile_blank_node(struct schema *schema, const struct node *beside)
{
	return add_node(schema, beside->place, beside->scope);
}

struct node *compile_node(struct schema *schema, const struct node *from,
			  struct schema_place *place, struct error *why)
{
	struct scope *scope = from ? from->scope : NULL;
	struct node *node;

	if (!from || from->place->resource != place->resource)
		scope = enter(schema, scope, place->resource);
	for (node = place->nodes; node; node = node->next) {
		if (node->scope == scope) {
			node->is_shared = true;
			return node;
		}
	}
	if (schema->scope_count > SCOPES_MAX ||
	    (place->nodes && schema->node_count > schema->registry.place_count + EXTRA_NODES_MAX)) {
		error_set(why, FAULT_BAD_SCHEMA,
			  "the dynamic anchors combine in more ways than the limit allows");
		return NULL;
	}
	node = add_node(schema, place, scope);
	node->next = place->nodes;
	return place->nodes = node;
}

struct node *compile_reference(struct schema *schema, const struct node *from, enum keyword keyword,
			       const char *reference, struct error *why)
{
	struct schema_place *target =
		registry_resolve(&schema->registry, from->place->resource, reference, why);

	if (target && keyword != KEY_REF) {
		AUTO_FREE char *name = uri_fragment(reference);

		/* A reference is dynamic only if it first leads to a dynamic anchor of that name.
		 */
		if ((keyword == KEY_RECURSIVE_REF) == !*name &&
		    table_get(&target->resource->dynamic_anchors, name) == target)
			target = outermost_anchor(from->scope, name) ?: target;
		schema->is_dynamic = true;
	}
	return target ? compile_node(schema, from, target, why) : NULL;
}

/* Refuses a way from a node back to itself that never steps into the value. */
static int check_loops(struct node *node, int depth, struct error *why)
{
	node->loop_state = LOOP_OPEN;
	for (size_t r = 0; r < node->rule_count; r++) {
		const struct rule *rule = &node->rules[r];

		for (size_t i = 0; rule_is_in_place(rule) && i < rule->count; i++) {
			struct node *next = rule->nodes[i];

			if (!next || next->loop_state == LOOP_CLEAR)
				continue;
			if (next->loop_state == LOOP_OPEN)
				error_set(why, FAULT_BAD_SCHEMA,
					  "a reference cycle: it leads back here without stepping "
					  "into the value, so validation would never end");
			else if (depth == IN_PLACE_DEPTH_MAX)
				error_set(why, FAULT_BAD_SCHEMA,
					  "references are chained deeper than the limit of %d",
					  IN_PLACE_DEPTH_MAX);
			else if (check_loops(next, depth + 1, why) < 0)
				return -1;
			else
				continue;
			return document_locate_error(node->place->resource->document, rule->keyword,
						     why);
		}
	}
	node->loop_state = LOOP_CLEAR;
	return 0;
}

int compile_graph(struct schema *schema, struct schema_place *root, struct error *why)
{
	schema->root = compile_node(schema, NULL, root, why);
	/* The list grows as it is walked. A node that has rules already was made whole. */
	for (size_t i = 0; i < schema->node_count; i++)
		if (schema->nodes[i]->rule_count == 0 &&
		    rules_compile(schema, schema->nodes[i], why) < 0)
			return -1;
	for (size_t i = 0; i < schema->node_count; i++)
		if (schema->nodes[i]->loop_state == LOOP_UNSEEN &&
		    check_loops(schema->nodes[i], 0, why) < 0)
			return -1;
	return 0;
}

void compile_release(struct schema *schema)
{
	for (size_t i = 0; i < schema->node_count; i++) {
		rules_release(schema->nodes[i]);
		free(schema->nodes[i]);
	}
	for (size_t i = 0; i < schema->scope_count; i++)
		free(schema->scopes[i]);
	for (size_t i = 0; i < schema->pattern_count; i++)
		pattern_free(schema->patterns[i]);
	free(schema->nodes);
	free(schema->scopes);
	free(schema->patterns);
	table_release(&schema->pattern_by_source);
	formats_release(&schema->formats);
}
