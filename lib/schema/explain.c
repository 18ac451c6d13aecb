/* Walks down from a rejected value, into just those subschemas that it fails. */
#include "schema/explain.h"

#include <stdlib.h>

#include "base/text.h"
#include "schema/uri.h"

/* The value is known to be invalid, so finding the reasons gets only this many extra steps. */
#define EXPLAINING_STEPS 5000000
#define EXPLAINING_STEPS_PER_VALUE 256
/* A pointer holds names from the value, so it can be of any length. */
#define POINTER_BYTES_MAX (4 * MIB)

struct explainer {
	struct validator validator;
	struct schema_faults *faults;
	struct buf pointer, keyword_path, reason;
	size_t pointer_bytes;
	const struct packed
		*named; /* the member whose name, and not whose value, is being explained */
};

static char *keyword_uri(const struct node *node, const char *keyword)
{
	const struct resource *resource = node->place->resource;
	AUTO_BUF struct buf pointer = { 0 };
	struct buf uri = { 0 };

	place_append_pointer(&pointer, node->place, resource->root);
	buf_puts(&pointer, keyword);
	buf_printf(&uri, "%s#", resource->uri);
	uri_append_encoded(&uri, pointer.data);
	return uri.data;
}

/* Records e->reason, and empties it. `keyword` is a JSON Pointer from the node's own place. */
static void add_fault(struct explainer *e, const struct node *node, const char *keyword,
		      const struct packed *value)
{
	struct schema_faults *faults = e->faults;
	AUTO_FREE char *reason =
		xasprintf("%s%s", e->named ? "in the property's name, " : "", e->reason.data);

	buf_truncate(&e->reason, 0);
	value = e->named ?: value;
	for (size_t i = 0; i < faults->count; i++)
		if (faults->items[i].packed == value && text_equal(faults->items[i].reason, reason))
			return;
	faults->cut_short |=
		faults->count == SCHEMA_FAULTS_MAX || e->pointer_bytes > POINTER_BYTES_MAX;
	if (faults->cut_short || e->validator.has_stopped)
		return;
	struct schema_fault *fault = PUSH(faults->items, faults->count);

	e->pointer_bytes += e->pointer.length + e->keyword_path.length;
	*fault = (struct schema_fault){ xstrdup(buf_text(&e->pointer)), TAKE(reason),
					.packed = value, .line = value->line };
	if (e->validator.schema->locate_keywords) {
		fault->keyword_path = xasprintf("%s%s", buf_text(&e->keyword_path), keyword);
		fault->keyword_uri = keyword_uri(node, keyword);
	}
}

static void blame_keyword(struct explainer *e, const struct node *node, const char *name,
			  const struct packed *value)
{
	AUTO_BUF struct buf keyword = { 0 };

	pointer_append(&keyword, name);
	add_fault(e, node, keyword.data, value);
}

static void explain_node(struct explainer *e, struct node *node, const struct packed *value);

/* Explains the failure, if there is one, of a subschema that is written inside the node. */
static void explain_inner(struct explainer *e, const struct node *node, struct node *inner,
			  const struct packed *value)
{
	size_t length = e->keyword_path.length;

	if (!inner || e->faults->cut_short || validate_node(&e->validator, inner, value))
		return;
	place_append_pointer(&e->keyword_path, inner->place, node->place);
	explain_node(e, inner, value);
	buf_truncate(&e->keyword_path, length);
}

static void explain_member(struct explainer *e, const struct node *node, const struct rule *rule,
			   struct node *inner, const struct packed *member, size_t index)
{
	size_t length = e->pointer.length, path_length = e->keyword_path.length;

	if (!inner || e->faults->cut_short || validate_node(&e->validator, inner, member))
		return;
	if (rule->applies_to == TYPE_OBJECT)
		pointer_append(&e->pointer, packed_name(member)->text);
	else
		buf_printf(&e->pointer, "/%zu", index);
	place_append_pointer(&e->keyword_path, inner->place, node->place);
	if (inner == rule->node && !inner->types) {
		wording_unexpected(&e->reason, node, rule, member);
		add_fault(e, inner, "", member);
	} else {
		explain_node(e, inner, member);
	}
	buf_truncate(&e->keyword_path, path_length);
	buf_truncate(&e->pointer, length);
}

static void explain_members(struct explainer *e, struct node *node, const struct rule *rule,
			    const struct packed *container)
{
	AUTO_FREE bool *evaluated =
		rule->kind == RULE_UNEVALUATED ?
			validator_find_evaluated(&e->validator, node, container) :
			NULL;
	size_t index = 0;

	for (const struct packed *member = packed_first(container); member;
	     member = packed_next(member), index++) {
		if (rule->kind == RULE_PROPERTIES) {
			struct property_nodes nodes = { rule, packed_name(member)->text };

			for (struct node *inner;
			     (inner = validator_next_property_node(&e->validator, &nodes));)
				explain_member(e, node, rule, inner, member, index);
		} else if (!evaluated || !evaluated[index]) {
			explain_member(e, node, rule, rule_item_node(rule, index), member, index);
		}
	}
}

static void explain_names(struct explainer *e, const struct node *node, const struct rule *rule,
			  const struct packed *object)
{
	size_t length = e->pointer.length;

	for (e->named = packed_first(object); e->named; e->named = packed_next(e->named)) {
		pointer_append(&e->pointer, packed_name(e->named)->text);
		explain_inner(e, node, rule->node, packed_name(e->named));
		buf_truncate(&e->pointer, length);
	}
}

/* `keyword` asked for the names; `cause` is the property that they depend on, or NULL. */
static void explain_missing(struct explainer *e, const struct node *node, const char *keyword,
			    const struct rule *required, const char *cause,
			    const struct packed *object)
{
	AUTO(table_release) struct table present = { 0 };

	PACKED_EACH(member, object)
		if (table_get(&required->names, packed_name(member)->text))
			table_put(&present, packed_name(member)->text, member);
	PACKED_EACH(name, rule_value(required)) {
		if (e->faults->cut_short || table_get(&present, name->text))
			continue;
		buf_puts(&e->reason, "expected the required property ");
		wording_name(&e->reason, name->text);
		if (cause) {
			buf_puts(&e->reason, " along with ");
			wording_name(&e->reason, cause);
		}
		buf_puts(&e->reason, ", found it missing");
		blame_keyword(e, node, keyword, object);
	}
}

static void explain_dependent(struct explainer *e, const struct node *node, const struct rule *rule,
			      const struct packed *object)
{
	PACKED_EACH(member, object) {
		struct node *inner = table_get(&rule->names, packed_name(member)->text);

		if (inner && inner->place == node->place)
			explain_missing(e, node, rule->keyword->string, &inner->rules[0],
					packed_name(member)->text, object);
		else
			explain_inner(e, node, inner, object);
	}
}

static void explain_reference(struct explainer *e, const struct rule *rule,
			      const struct packed *value)
{
	size_t length = e->keyword_path.length;

	pointer_append(&e->keyword_path, rule->keyword->string);
	explain_node(e, rule->nodes[0], value);
	buf_truncate(&e->keyword_path, length);
}

static void explain_branches(struct explainer *e, const struct node *node, const struct rule *rule,
			     const struct packed *value)
{
	struct choices choices = { 0 };
	size_t length = e->pointer.length;

	for (size_t i = 0; i < rule->count; i++) {
		if (validate_node(&e->validator, rule->nodes[i], value)) {
			wording_failed(&e->reason, &e->validator, rule, value);
			return blame_keyword(e, node, rule->keyword->string, value);
		}
	}
	const struct packed *culprit = nearest_choices(&e->validator, rule, value, &choices);

	if (culprit) {
		if (culprit != value)
			pointer_append(&e->pointer, packed_name(culprit)->text);
		wording_not_among(&e->reason, &choices, culprit);
		blame_keyword(e, node, rule->keyword->string, culprit);
		buf_truncate(&e->pointer, length);
	} else {
		explain_inner(e, node, nearest_branch(&e->validator, rule, value), value);
	}
	free(choices.values);
}

static void explain_rule(struct explainer *e, struct node *node, const struct rule *rule,
			 const struct packed *value)
{
	switch (rule->kind) {
	case RULE_ITEMS:
	case RULE_PROPERTIES:
	case RULE_UNEVALUATED:
		return explain_members(e, node, rule, value);
	case RULE_NAMES:
		return explain_names(e, node, rule, value);
	case RULE_REQUIRED:
		return explain_missing(e, node, "required", rule, NULL, value);
	case RULE_DEPENDENT:
		return explain_dependent(e, node, rule, value);
	case RULE_REFERENCE:
		return explain_reference(e, rule, value);
	case RULE_ALL:
		for (size_t i = 0; i < rule->count; i++)
			explain_inner(e, node, rule->nodes[i], value);
		return;
	case RULE_ANY:
	case RULE_ONE:
		return explain_branches(e, node, rule, value);
	case RULE_IF:
		return explain_inner(e, node, validator_choose_branch(&e->validator, rule, value),
				     value);
	default:
		wording_failed(&e->reason, &e->validator, rule, value);
		return blame_keyword(e, node, rule->keyword->string, value);
	}
}

/* The node has rejected the value. */
static void explain_node(struct explainer *e, struct node *node, const struct packed *value)
{
	enum type type = instance_type(value);

	if (visit_repeats(&node->explained, e->validator.walk, value))
		return;
	if (!(node->types & type)) {
		wording_not_among(&e->reason, &(struct choices){ .types = node->types }, value);
		return add_fault(e, node, cJSON_IsBool(node->place->json) ? "" : "/type", value);
	}
	if (!validator_enter(&e->validator))
		return;
	for (size_t i = 0; i < node->rule_count && !e->faults->cut_short; i++) {
		const struct rule *rule = &node->rules[i];

		if (rule->applies_to & type && !validate_rule(&e->validator, node, rule, value))
			explain_rule(e, node, rule, value);
	}
	validator_leave(&e->validator);
}

void explain_faults(struct schema *schema, const struct packed *value, struct schema_faults *faults)
{
	struct error limit;
	struct explainer e = { validator_start(schema, value, &limit), faults };

	e.validator.allowed_steps =
		EXPLAINING_STEPS + EXPLAINING_STEPS_PER_VALUE * instance_count(value);
	explain_node(&e, schema->root, value);
	bool has_stopped = e.validator.has_stopped;

	if (faults->count == 0) {
		e.validator.has_stopped = false;
		buf_puts(&e.reason, "expected a value that matches the schema; "
				    "a limit ended the search for the place where it does not");
		add_fault(&e, schema->root, "", value);
	}
	faults->cut_short |= has_stopped;
	buf_release(&e.pointer);
	buf_release(&e.keyword_path);
	buf_release(&e.reason);
}
