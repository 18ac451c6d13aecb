#include "schema/validate.h"

#include <string.h>

#include "base/interrupt.h"

#define DEPTH_MAX 6000
#define STEPS_PER_AUDIT 1000000
#define FREE_STEPS 10000000
#define MEMO_SIZE 8192
/* A verdict that took fewer steps is cheaper to reach again than to remember. */
#define MEMO_WORTH 32

/* Remembered verdicts keep a schema whose references fan out from taking exponential time. */
struct memo {
	const struct node *node;
	struct visit visit;
	bool verdict;
};

struct judge judge_start(struct schema *schema, const cJSON *whole, struct error *why)
{
	return (struct judge){ schema,
			       whole,
			       ++schema->walks,
			       .next_audit = STEPS_PER_AUDIT,
			       .pattern_credit = PATTERN_CREDIT,
			       .why = why };
}

static bool stop(struct judge *judge)
{
	judge->has_stopped = true;
	judge->next_audit = 0;
	return false;
}

/* No honest job needs much more than every node for every value. */
static __attribute__((noinline)) bool audit(struct judge *judge)
{
	if (judge->has_stopped)
		return false;
	if (!judge->allowed_steps)
		judge->allowed_steps =
			FREE_STEPS + 4 * judge->schema->node_count * instance_count(judge->whole);
	judge->next_audit = judge->steps + STEPS_PER_AUDIT;
	if (judge->depth >= DEPTH_MAX)
		error_set(
			judge->why, FAULT_BAD_INPUT,
			"no verdict: subschemas apply within each other deeper than the limit of %d",
			DEPTH_MAX);
	else if (judge->steps > judge->allowed_steps)
		error_set(judge->why, FAULT_BAD_INPUT,
			  "no verdict within the limit of %zu steps; simplify the schema",
			  judge->allowed_steps);
	else if (interrupt_check(judge->why) == 0)
		return true;
	return stop(judge);
}

bool judge_enter(struct judge *judge)
{
	if ((++judge->steps >= judge->next_audit || judge->depth >= DEPTH_MAX) && !audit(judge))
		return false;
	judge->depth++;
	return true;
}

void judge_leave(struct judge *judge)
{
	judge->depth--;
}

static bool judge_pattern(struct judge *judge, struct pattern *pattern, const char *string)
{
	if (judge->has_stopped)
		return false;
	int found = pattern_search(pattern, string, &judge->pattern_credit);

	if (found >= 0)
		return found;
	error_set(
		judge->why, FAULT_BAD_INPUT,
		"no verdict: the pattern %.200s reached its match limit on a string of %zu bytes; "
		"rewrite it to backtrack less",
		pattern_source(pattern), strlen(string));
	return stop(judge);
}

static bool passes_enum(const struct rule *rule, const cJSON *value)
{
	if (value->type & cJSON_String)
		return table_get(&rule->names, value->valuestring) != NULL;
	if (value->type & cJSON_Raw) {
		const cJSON *likely = table_get_at(&rule->numbers, instance_number_key(value));

		if (!likely || instance_equal(likely, value))
			return likely != NULL;
	}
	JSON_EACH(choice, rule->keyword)
		if (instance_equal(choice, value))
			return true;
	return false;
}

static __attribute__((noinline)) bool passes_number(const struct rule *rule, const cJSON *value)
{
	struct number number = number_read(value->valuestring);

	if (rule->kind == RULE_MULTIPLE)
		return number_is_multiple(&number, &rule->number);
	int order = number_compare(&number, &rule->number);

	return order == 0 ? !rule->is_exclusive : (order > 0) == (rule->kind == RULE_MINIMUM);
}

static bool passes_size(const struct rule *rule, const cJSON *value)
{
	size_t size = instance_size(value);

	return size >= rule->least && size <= rule->most;
}

static __attribute__((noinline)) bool passes_unique(struct judge *judge, const cJSON *array)
{
	struct repeat repeat;
	bool repeats = instance_find_repeat(array, &repeat);

	judge->steps += repeat.values_hashed;
	return (judge->steps < judge->next_audit || audit(judge)) && !repeats;
}

static bool passes_items(struct judge *judge, const struct rule *rule, const cJSON *array)
{
	size_t index = 0;

	JSON_EACH(item, array) {
		struct node *node = rule_item_node(rule, index++);

		if (!node)
			break;
		if (!judge_node(judge, node, item))
			return false;
	}
	return true;
}

static bool passes_contains(struct judge *judge, const struct rule *rule, const cJSON *array)
{
	size_t count = 0;

	JSON_EACH(item, array) {
		if (count >= rule->least && rule->most == SIZE_MAX)
			break;
		count += judge_node(judge, rule->node, item);
	}
	return count >= rule->least && count <= rule->most;
}

static bool passes_required(const struct rule *rule, const cJSON *object)
{
	size_t missing = rule->names.count;

	for (const cJSON *member = object->child; member && missing > 0; member = member->next)
		missing -= table_get(&rule->names, member->string) != NULL;
	return missing == 0;
}

struct node *judge_next_property_node(struct judge *judge, struct property_nodes *nodes)
{
	const struct rule *rule = nodes->rule;
	struct node *node = NULL;

	if (nodes->position == 0) {
		node = table_get(&rule->names, nodes->name);
		nodes->position++;
	}
	for (; !node && nodes->position <= rule->count; nodes->position++)
		if (judge_pattern(judge, rule->patterns[nodes->position - 1], nodes->name))
			node = rule->nodes[nodes->position - 1];
	if (!node && !nodes->found_any)
		node = rule->node;
	nodes->found_any = true;
	return node;
}

static bool passes_properties(struct judge *judge, const struct rule *rule, const cJSON *object)
{
	JSON_EACH(member, object) {
		struct property_nodes nodes = { rule, member->string };

		for (struct node *node; (node = judge_next_property_node(judge, &nodes));)
			if (!judge_node(judge, node, member))
				return false;
	}
	return true;
}

static __attribute__((noinline)) bool passes_names(struct judge *judge, const struct rule *rule,
						   const cJSON *object)
{
	JSON_EACH(member, object) {
		cJSON name = instance_of_name(member);

		if (!judge_node(judge, rule->node, &name))
			return false;
	}
	return true;
}

static bool passes_dependent(struct judge *judge, const struct rule *rule, const cJSON *object)
{
	JSON_EACH(member, object) {
		struct node *node = table_get(&rule->names, member->string);

		if (node && !judge_node(judge, node, object))
			return false;
	}
	return true;
}

/* How many of the rule's nodes give this verdict, counted no further than `enough`. */
static size_t count_verdicts(struct judge *judge, const struct rule *rule, const cJSON *value,
			     bool verdict, size_t enough)
{
	size_t count = 0;

	for (size_t i = 0; i < rule->count && count < enough; i++)
		count += judge_node(judge, rule->nodes[i], value) == verdict;
	return count;
}

static bool passes_condition(struct judge *judge, const struct rule *rule, const cJSON *value)
{
	struct node *consequence = judge_consequence(judge, rule, value);

	return !consequence || judge_node(judge, consequence, value);
}

static __attribute__((noinline)) bool passes_unevaluated(struct judge *judge, struct node *node,
							 const struct rule *rule,
							 const cJSON *container)
{
	AUTO_FREE bool *evaluated = judge_evaluated(judge, node, container);
	size_t index = 0;

	JSON_EACH(member, container)
		if (!evaluated[index++] && !judge_node(judge, rule->node, member))
			return false;
	return true;
}

bool judge_rule(struct judge *judge, struct node *node, const struct rule *rule, const cJSON *value)
{
	switch (rule->kind) {
	case RULE_CONST:
		return instance_equal(rule->keyword, value);
	case RULE_ENUM:
		return passes_enum(rule, value);
	case RULE_MINIMUM:
	case RULE_MAXIMUM:
	case RULE_MULTIPLE:
		return passes_number(rule, value);
	case RULE_SIZE:
		return passes_size(rule, value);
	case RULE_PATTERN:
		return judge_pattern(judge, rule->pattern, value->valuestring);
	case RULE_FORMAT:
		return format_accepts(rule->format, value->valuestring);
	case RULE_ITEMS:
		return passes_items(judge, rule, value);
	case RULE_CONTAINS:
		return passes_contains(judge, rule, value);
	case RULE_UNIQUE:
		return passes_unique(judge, value);
	case RULE_REQUIRED:
		return passes_required(rule, value);
	case RULE_PROPERTIES:
		return passes_properties(judge, rule, value);
	case RULE_NAMES:
		return passes_names(judge, rule, value);
	case RULE_DEPENDENT:
		return passes_dependent(judge, rule, value);
	case RULE_REFERENCE:
	case RULE_ALL:
		return count_verdicts(judge, rule, value, false, 1) == 0;
	case RULE_ANY:
		return count_verdicts(judge, rule, value, true, 1) == 1;
	case RULE_ONE:
		return count_verdicts(judge, rule, value, true, 2) == 1;
	case RULE_NOT:
		return count_verdicts(judge, rule, value, true, 1) == 0;
	case RULE_IF:
		return passes_condition(judge, rule, value);
	case RULE_UNEVALUATED:
		return passes_unevaluated(judge, node, rule, value);
	}
	return false;
}

static struct memo *memo_slot(const struct schema *schema, const struct node *node,
			      const void *value)
{
	return &schema->memo[hash_mix((uintptr_t)node << 20, (uintptr_t)value) % MEMO_SIZE];
}

bool judge_node(struct judge *judge, struct node *node, const cJSON *value)
{
	struct schema *schema = judge->schema;
	const void *identity = instance_identity(value);
	enum type type = instance_type(value);
	size_t steps_before = judge->steps;
	bool verdict = node->types & type;

	if (!verdict || node->rule_count == 0)
		return verdict;
	if (node->is_shared && schema->memo) {
		const struct memo *memo = memo_slot(schema, node, identity);

		if (memo->node == node && memo->visit.value == identity &&
		    memo->visit.walk == judge->walk)
			return memo->verdict;
	}
	if (!judge_enter(judge))
		return false;
	for (size_t i = 0; verdict && i < node->rule_count; i++)
		if (node->rules[i].applies_to & type)
			verdict = judge_rule(judge, node, &node->rules[i], value);
	judge_leave(judge);
	if (node->is_shared && judge->steps - steps_before >= MEMO_WORTH) {
		if (!schema->memo)
			schema->memo = xcalloc(MEMO_SIZE, sizeof *schema->memo);
		*memo_slot(schema, node, identity) =
			(struct memo){ node, { judge->walk, identity }, verdict };
	}
	return verdict;
}
