/* Verdicts alone, as fast as they can be had. The reasons are for explain.c to find. */
#pragma once

#include "schema/node.h"

/* The validation of one value. Once it has stopped, `why` is set and verdicts mean nothing. */
struct judge {
	struct schema *schema;
	const cJSON *whole;
	uint64_t walk;
	size_t steps, next_audit, allowed_steps, pattern_credit;
	int depth;
	bool has_stopped;
	struct error *why;
};

struct judge judge_start(struct schema *schema, const cJSON *whole, struct error *why);

bool judge_node(struct judge *judge, struct node *node, const cJSON *value);
/* The rule is one of the node's, and applies to the value's type. */
bool judge_rule(struct judge *judge, struct node *node, const struct rule *rule,
		const cJSON *value);

/* Every recursive walk takes its steps through these. After false there is nothing to leave. */
bool judge_enter(struct judge *judge);
void judge_leave(struct judge *judge);

/* For each member of a container, whether the node's other keywords looked at it.
 * The caller frees the list. */
bool *judge_evaluated(struct judge *judge, struct node *node, const cJSON *container);

/* Records the visit, and returns whether it repeats the last one. */
static inline bool visit_repeats(struct visit *visit, uint64_t walk, const cJSON *value)
{
	struct visit last = *visit;

	*visit = (struct visit){ walk, instance_identity(value) };
	return last.walk == walk && last.value == visit->value;
}

static inline struct node *rule_item_node(const struct rule *rule, size_t index)
{
	return index < rule->count ? rule->nodes[index] : rule->node;
}

/* The `then` or the `else` of a RULE_IF; NULL if it is absent. */
static inline struct node *judge_consequence(struct judge *judge, const struct rule *rule,
					     const cJSON *value)
{
	return rule->nodes[judge_node(judge, rule->nodes[0], value) ? 1 : 2];
}

/* Steps through the nodes that a RULE_PROPERTIES has for one name. Starts as { RULE, NAME }. */
struct property_nodes {
	const struct rule *rule;
	const char *name;
	size_t position;
	bool found_any;
};

/* NULL at the end. */
struct node *judge_next_property_node(struct judge *judge, struct property_nodes *nodes);
