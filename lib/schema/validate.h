/* Decides only whether a value is valid, as fast as possible. explain.c finds the reasons. */
#pragma once

#include "schema/node.h"

/* The validation of one value. Once it has stopped, `why` is set and its results mean nothing. */
struct validator {
	struct schema *schema;
	const struct packed *whole;
	uint64_t walk;
	size_t steps, next_check, allowed_steps, pattern_credit;
	int depth;
	bool has_stopped;
	struct error *why;
};

struct validator validator_start(struct schema *schema, const struct packed *whole,
				 struct error *why);

bool validate_node(struct validator *validator, struct node *node, const struct packed *value);
/* The rule is one of the node's, and applies to the value's type. */
bool validate_rule(struct validator *validator, struct node *node, const struct rule *rule,
		   const struct packed *value);

/* Every recursive walk calls these around each step. If enter returns false, do not call leave. */
bool validator_enter(struct validator *validator);
void validator_leave(struct validator *validator);

/* For each member of a container, whether the node's other keywords looked at it.
 * The caller frees the list. */
bool *validator_find_evaluated(struct validator *validator, struct node *node,
			       const struct packed *container);

/* Records the visit, and returns whether it repeats the last one. */
static inline bool visit_repeats(struct visit *visit, uint64_t walk, const struct packed *value)
{
	struct visit last = *visit;

	*visit = (struct visit){ walk, value };
	return last.walk == walk && last.value == visit->value;
}

static inline struct node *rule_item_node(const struct rule *rule, size_t index)
{
	return index < rule->count ? rule->nodes[index] : rule->node;
}

/* The `then` or the `else` of a RULE_IF; NULL if it is absent. */
static inline struct node *validator_choose_branch(struct validator *validator,
						   const struct rule *rule,
						   const struct packed *value)
{
	return rule->nodes[validate_node(validator, rule->nodes[0], value) ? 1 : 2];
}

/* Steps through the nodes that a RULE_PROPERTIES has for one name. Starts as { RULE, NAME }. */
struct property_nodes {
	const struct rule *rule;
	const char *name;
	size_t position;
	bool found_any;
};

/* NULL at the end. */
struct node *validator_next_property_node(struct validator *validator,
					  struct property_nodes *nodes);
