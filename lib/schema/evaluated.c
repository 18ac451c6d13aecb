/*
 * Which members `unevaluatedItems` and `unevaluatedProperties` apply to. This is a walk of its
 * own, so that schemas without them collect no annotations. A subschema that must pass anyway
 * counts even if it fails: the verdict is the same, and its members are not blamed twice.
 */
#include "schema/validate.h"

struct marking {
	struct validator *validator;
	const struct node *start;
	const struct packed *container;
	uint64_t walk;
	bool *evaluated;
};

static bool evaluates(const struct marking *marking, const struct node *node,
		      const struct rule *rule, const struct packed *member, size_t index)
{
	switch (rule->kind) {
	case RULE_ITEMS:
		return rule_item_node(rule, index) != NULL;
	case RULE_PROPERTIES:
		return validator_next_property_node(
			marking->validator,
			&(struct property_nodes){ rule, packed_name(member)->text });
	case RULE_CONTAINS:
		return node->place->resource->dialect.draft == DRAFT_2020_12 &&
		       validate_node(marking->validator, rule->node, member);
	case RULE_UNEVALUATED:
		return node != marking->start;
	default:
		return false;
	}
}

static void mark_node(const struct marking *marking, struct node *node);

static void mark_in_place(const struct marking *marking, const struct rule *rule)
{
	const struct packed *container = marking->container;
	bool must_pass = rule->kind == RULE_REFERENCE || rule->kind == RULE_ALL;

	if (rule->kind == RULE_DEPENDENT) {
		PACKED_EACH(member, container)
			mark_node(marking, table_get(&rule->names, packed_name(member)->text));
	} else if (rule->kind == RULE_IF) {
		bool holds = validate_node(marking->validator, rule->nodes[0], container);

		mark_node(marking, holds ? rule->nodes[0] : NULL);
		mark_node(marking, rule->nodes[holds ? 1 : 2]);
	} else if (rule->kind != RULE_NOT) {
		size_t passed = 0;

		for (size_t i = 0; i < rule->count; i++) {
			if (must_pass ||
			    validate_node(marking->validator, rule->nodes[i], container)) {
				mark_node(marking, rule->nodes[i]);
				passed++;
			}
		}
		for (size_t i = 0; passed == 0 && i < rule->count; i++)
			mark_node(marking, rule->nodes[i]);
	}
}

static void mark_node(const struct marking *marking, struct node *node)
{
	if (!node || visit_repeats(&node->marked, marking->walk, marking->container) ||
	    !validator_enter(marking->validator))
		return;
	for (size_t r = 0; r < node->rule_count; r++) {
		const struct rule *rule = &node->rules[r];
		size_t index = 0;

		if (!(rule->applies_to & instance_type(marking->container)))
			continue;
		if (rule_is_in_place(rule)) {
			mark_in_place(marking, rule);
			continue;
		}
		for (const struct packed *member = packed_first(marking->container); member;
		     member = packed_next(member), index++)
			if (!marking->evaluated[index])
				marking->evaluated[index] =
					evaluates(marking, node, rule, member, index);
	}
	validator_leave(marking->validator);
}

bool *validator_find_evaluated(struct validator *validator, struct node *node,
			       const struct packed *container)
{
	struct marking marking = { validator, node, container, ++validator->schema->walks,
				   xcalloc(instance_size(container) + 1, sizeof(bool)) };

	mark_node(&marking, node);
	return marking.evaluated;
}
