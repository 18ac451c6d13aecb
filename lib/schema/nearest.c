#include <stdlib.h>

#include "schema/explain.h"

/* What each finding adds to a branch's distance from a value. A tag is a property that has to be
 * one of a list of values, as "kind" does in most unions of objects. */
enum {
	WRONG_TYPE = 1000000,
	WRONG_TAG = 1000,
	WRONG_MEMBER_TYPE = 8,
	WRONG_MEMBER = 4,
	BROKEN_RULE = 10,
	KNOWN_PROPERTY = -6,
	RIGHT_TAG = -100,
	/* Sums over a graph that fans out must not overflow. */
	FARTHEST = 1000000000,
};

/* How far references are followed in search of something simple to say. */
#define LOOK_AHEAD 8

static bool lists_values(const struct rule *rule)
{
	return rule->kind == RULE_CONST || rule->kind == RULE_ENUM;
}

/* The `const` or `enum` that a node has, itself or behind references. */
static const struct rule *value_list(const struct node *node, int reach)
{
	const struct rule *found = NULL;

	for (size_t i = 0; !found && i < node->rule_count; i++) {
		const struct rule *rule = &node->rules[i];

		if (lists_values(rule))
			return rule;
		if (rule->kind == RULE_REFERENCE && reach > 0)
			found = value_list(rule->nodes[0], reach - 1);
	}
	return found;
}

static int64_t measure(struct validator *validator, struct node *node, const struct packed *value);

static int64_t measure_member(struct validator *validator, struct node *node,
			      const struct packed *member)
{
	if (validate_node(validator, node, member))
		return 0;
	if (!node->types)
		return BROKEN_RULE;
	int64_t distance = measure(validator, node, member);

	if (distance >= WRONG_TYPE / 2)
		return WRONG_MEMBER_TYPE;
	return distance >= WRONG_TAG / 2 ? WRONG_MEMBER + 1 : WRONG_MEMBER;
}

static int64_t measure_properties(struct validator *validator, const struct rule *rule,
				  const struct packed *object)
{
	int64_t distance = 0;

	PACKED_EACH(member, object) {
		struct property_nodes nodes = { rule, packed_name(member)->text };

		for (struct node *node; (node = validator_next_property_node(validator, &nodes));) {
			const struct rule *list = value_list(node, LOOK_AHEAD);
			int64_t own = measure_member(validator, node, member);
			bool is_tag = list && (list->kind == RULE_CONST ||
					       instance_size(rule_value(list)) == 1);

			distance += own;
			if (node != rule->node && node->types)
				distance += KNOWN_PROPERTY;
			if (is_tag)
				distance += own ? WRONG_TAG : RIGHT_TAG;
			else if (list)
				distance += own ? 0 : RIGHT_TAG / 4;
		}
	}
	return distance;
}

static int64_t measure_items(struct validator *validator, const struct rule *rule,
			     const struct packed *array)
{
	int64_t distance = 0;
	size_t index = 0;

	PACKED_EACH(item, array) {
		struct node *node = rule_item_node(rule, index++);

		distance += node ? measure_member(validator, node, item) : 0;
	}
	return distance;
}

static int64_t measure_values(const struct rule *rule, const struct packed *value)
{
	unsigned types = rule->kind == RULE_CONST ? instance_type(rule_value(rule)) : 0;

	if (rule->kind == RULE_ENUM)
		PACKED_EACH(choice, rule_value(rule))
			types |= instance_type(choice);
	types |= types & TYPE_NUMBER ? TYPE_NUMBER : 0;
	return types & instance_type(value) ? 2 * BROKEN_RULE : WRONG_TYPE;
}

static int64_t measure_required(const struct rule *rule, const struct packed *object)
{
	int64_t missing = (int64_t)rule->names.count;

	PACKED_EACH(member, object)
		missing -= table_get(&rule->names, packed_name(member)->text) != NULL;
	return missing * BROKEN_RULE;
}

static int64_t measure_rule(struct validator *validator, struct node *node, const struct rule *rule,
			    const struct packed *value)
{
	int64_t sum = 0;

	switch (rule->kind) {
	case RULE_PROPERTIES:
		return measure_properties(validator, rule, value);
	case RULE_ITEMS:
		return measure_items(validator, rule, value);
	case RULE_REQUIRED:
		return measure_required(rule, value);
	case RULE_REFERENCE:
	case RULE_ALL:
		for (size_t i = 0; i < rule->count; i++)
			sum += measure(validator, rule->nodes[i], value);
		return sum;
	case RULE_ANY:
	case RULE_ONE:
		return measure(validator, nearest_branch(validator, rule, value), value);
	case RULE_IF:
		return measure(validator, validator_choose_branch(validator, rule, value), value);
	default:
		if (validate_rule(validator, node, rule, value))
			return 0;
		return lists_values(rule) ? measure_values(rule, value) : BROKEN_RULE;
	}
}

static int64_t measure(struct validator *validator, struct node *node, const struct packed *value)
{
	enum type type = instance_type(value);
	int64_t distance = 0;

	if (!node)
		return 0;
	if (!(node->types & type))
		return WRONG_TYPE;
	if (node->measured.walk == validator->walk && node->measured.value == value)
		return node->distance;
	if (!validator_enter(validator))
		return 0;
	for (size_t i = 0; i < node->rule_count; i++)
		if (node->rules[i].applies_to & type)
			distance += measure_rule(validator, node, &node->rules[i], value);
	validator_leave(validator);
	node->measured = (struct visit){ validator->walk, value };
	return node->distance = MAX(-FARTHEST, MIN(distance, FARTHEST));
}

struct node *nearest_branch(struct validator *validator, const struct rule *rule,
			    const struct packed *value)
{
	struct node *nearest = NULL;
	int64_t least = INT64_MAX;

	for (size_t i = 0; i < rule->count; i++) {
		int64_t distance = measure(validator, rule->nodes[i], value);

		if (distance < least) {
			least = distance;
			nearest = rule->nodes[i];
		}
	}
	return nearest;
}

void choices_add(struct choices *choices, const struct rule *rule)
{
	if (rule->kind == RULE_CONST)
		*PUSH(choices->values, choices->count) = rule_value(rule);
	else
		PACKED_EACH(choice, rule_value(rule))
			*PUSH(choices->values, choices->count) = choice;
}

/* A search for the lists and types that reject an object's member, or else the value itself. */
struct gathering {
	struct validator *validator;
	const struct packed *value, *member;
	struct choices *choices;
};

static bool gather(const struct gathering *g, struct node *node, int reach);

static bool gather_branches(const struct gathering *g, const struct rule *rule, int reach)
{
	struct choices before = *g->choices;

	for (size_t i = 0; i < rule->count; i++) {
		if (!gather(g, rule->nodes[i], reach)) {
			g->choices->count = before.count;
			g->choices->types = before.types;
			return false;
		}
	}
	return true;
}

static bool gather_rule(const struct gathering *g, struct node *node, const struct rule *rule,
			int reach)
{
	struct choices *choices = g->choices;

	if (lists_values(rule) && !g->member &&
	    !validate_rule(g->validator, node, rule, g->value)) {
		choices_add(choices, rule);
		return true;
	}
	if (rule->kind == RULE_PROPERTIES && g->member) {
		struct node *inner = table_get(&rule->names, packed_name(g->member)->text);

		return inner && value_list(inner, LOOK_AHEAD) &&
		       gather(&(struct gathering){ g->validator, g->member, NULL, choices }, inner,
			      LOOK_AHEAD);
	}
	if (reach > 0 && (rule->kind == RULE_ANY || rule->kind == RULE_ONE))
		return gather_branches(g, rule, reach - 1);
	if (reach > 0 && (rule->kind == RULE_REFERENCE || rule->kind == RULE_ALL))
		for (size_t i = 0; i < rule->count; i++)
			if (gather(g, rule->nodes[i], reach - 1))
				return true;
	return false;
}

static bool gather(const struct gathering *g, struct node *node, int reach)
{
	bool is_wrong_type = !(node->types & instance_type(g->value)), found = false;

	if (is_wrong_type && g->member)
		return true;
	if (!validator_enter(g->validator))
		return false;
	for (size_t i = 0; !found && i < node->rule_count; i++)
		if (!is_wrong_type || lists_values(&node->rules[i]))
			found = gather_rule(g, node, &node->rules[i], reach);
	validator_leave(g->validator);
	if (!found && is_wrong_type)
		g->choices->types |= node->types;
	return found || is_wrong_type;
}

const struct packed *nearest_choices(struct validator *validator, const struct rule *rule,
				     const struct packed *value, struct choices *choices)
{
	struct gathering g = { validator, value, NULL, choices };

	if (gather_branches(&g, rule, LOOK_AHEAD))
		return value;
	for (g.member = value->type == cJSON_Object ? packed_first(value) : NULL; g.member;
	     g.member = packed_next(g.member))
		if (gather_branches(&g, rule, LOOK_AHEAD) && choices->count > 0)
			return g.member;
	return NULL;
}
