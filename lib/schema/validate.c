#include "schema/validate.h"

#include <string.h>

#include "base/interrupt.h"

#define DEPTH_MAX 6000
#define STEPS_PER_CHECK 1000000
#define FREE_STEPS 10000000
#define MEMO_SIZE 8192
/* A result that took fewer steps is cheaper to compute again than to remember. */
#define MEMO_WORTH 32

/* Remembered results keep a schema whose references fan out from taking exponential time. */
struct memo {
	const struct node *node;
	struct visit visit;
	bool valid;
};

struct validator validator_start(struct schema *schema, const struct packed *whole,
				 struct error *why)
{
	return (struct validator){ schema,
				   whole,
				   ++schema->walks,
				   .next_check = STEPS_PER_CHECK,
				   .pattern_credit = PATTERN_CREDIT,
				   .why = why };
}

static bool stop(struct validator *validator)
{
	validator->has_stopped = true;
	validator->next_check = 0;
	return false;
}

/* The step limit allows for applying every node to every value a few times over. */
static __attribute__((noinline)) bool check_limits(struct validator *validator)
{
	if (validator->has_stopped)
		return false;
	if (!validator->allowed_steps)
		validator->allowed_steps = FREE_STEPS + 4 * validator->schema->node_count *
								instance_count(validator->whole);
	validator->next_check = validator->steps + STEPS_PER_CHECK;
	if (validator->depth >= DEPTH_MAX)
		error_set(
			validator->why, FAULT_BAD_INPUT,
			"no verdict: subschemas apply within each other deeper than the limit of %d",
			DEPTH_MAX);
	else if (validator->steps > validator->allowed_steps)
		error_set(validator->why, FAULT_BAD_INPUT,
			  "no verdict within the limit of %zu steps; simplify the schema",
			  validator->allowed_steps);
	else if (interrupt_check(validator->why) == 0)
		return true;
	return stop(validator);
}

bool validator_enter(struct validator *validator)
{
	if ((++validator->steps >= validator->next_check || validator->depth >= DEPTH_MAX) &&
	    !check_limits(validator))
		return false;
	validator->depth++;
	return true;
}

void validator_leave(struct validator *validator)
{
	validator->depth--;
}

static bool passes_pattern(struct validator *validator, struct schema_pattern *pattern,
			   const char *string)
{
	if (validator->has_stopped)
		return false;
	int found = pattern_search(pattern, string, &validator->pattern_credit);

	if (found >= 0)
		return found;
	error_set(
		validator->why, FAULT_BAD_INPUT,
		"no verdict: the pattern %.200s reached its match limit on a string of %zu bytes; "
		"rewrite it to backtrack less",
		pattern_source(pattern), strlen(string));
	return stop(validator);
}

static bool passes_enum(const struct rule *rule, const struct packed *value)
{
	if (value->type & cJSON_String)
		return table_get(&rule->names, value->text) != NULL;
	if (value->type & cJSON_Raw) {
		const char *likely = table_get_at(&rule->numbers, instance_number_key(value->text));

		if (!likely || instance_same_number(likely, value->text))
			return likely != NULL;
	}
	PACKED_EACH(choice, rule_value(rule))
		if (instance_same(choice, value))
			return true;
	return false;
}

static __attribute__((noinline)) bool passes_number(const struct rule *rule,
						    const struct packed *value)
{
	struct number number = number_read(value->text);

	if (rule->kind == RULE_MULTIPLE)
		return number_is_multiple(&number, &rule->number);
	int order = number_compare(&number, &rule->number);

	return order == 0 ? !rule->is_exclusive : (order > 0) == (rule->kind == RULE_MINIMUM);
}

static bool passes_size(const struct rule *rule, const struct packed *value)
{
	size_t size = instance_size(value);

	return size >= rule->least && size <= rule->most;
}

static __attribute__((noinline)) bool passes_unique(struct validator *validator,
						    const struct packed *array)
{
	bool repeats = instance_find_repeat(array, &validator->steps);

	return (validator->steps < validator->next_check || check_limits(validator)) && !repeats;
}

static bool passes_items(struct validator *validator, const struct rule *rule,
			 const struct packed *array)
{
	size_t index = 0;

	PACKED_EACH(item, array) {
		struct node *node = rule_item_node(rule, index++);

		if (!node)
			break;
		if (!validate_node(validator, node, item))
			return false;
	}
	return true;
}

static bool passes_contains(struct validator *validator, const struct rule *rule,
			    const struct packed *array)
{
	size_t count = 0;

	PACKED_EACH(item, array) {
		if (count >= rule->least && rule->most == SIZE_MAX)
			break;
		count += validate_node(validator, rule->node, item);
	}
	return count >= rule->least && count <= rule->most;
}

static bool passes_required(const struct rule *rule, const struct packed *object)
{
	size_t missing = rule->names.count;

	for (const struct packed *member = packed_first(object); member && missing > 0;
	     member = packed_next(member))
		missing -= table_get(&rule->names, packed_name(member)->text) != NULL;
	return missing == 0;
}

struct node *validator_next_property_node(struct validator *validator, struct property_nodes *nodes)
{
	const struct rule *rule = nodes->rule;
	struct node *node = NULL;

	if (nodes->position == 0) {
		node = table_get(&rule->names, nodes->name);
		nodes->position++;
	}
	for (; !node && nodes->position <= rule->count; nodes->position++)
		if (passes_pattern(validator, rule->patterns[nodes->position - 1], nodes->name))
			node = rule->nodes[nodes->position - 1];
	if (!node && !nodes->found_any)
		node = rule->node;
	nodes->found_any = true;
	return node;
}

static bool passes_properties(struct validator *validator, const struct rule *rule,
			      const struct packed *object)
{
	PACKED_EACH(member, object) {
		struct property_nodes nodes = { rule, packed_name(member)->text };

		for (struct node *node; (node = validator_next_property_node(validator, &nodes));)
			if (!validate_node(validator, node, member))
				return false;
	}
	return true;
}

static __attribute__((noinline)) bool
passes_names(struct validator *validator, const struct rule *rule, const struct packed *object)
{
	PACKED_EACH(member, object)
		if (!validate_node(validator, rule->node, packed_name(member)))
			return false;
	return true;
}

static bool passes_dependent(struct validator *validator, const struct rule *rule,
			     const struct packed *object)
{
	PACKED_EACH(member, object) {
		struct node *node = table_get(&rule->names, packed_name(member)->text);

		if (node && !validate_node(validator, node, object))
			return false;
	}
	return true;
}

/* How many of the rule's nodes give this result, counted no further than `enough`. */
static size_t count_results(struct validator *validator, const struct rule *rule,
			    const struct packed *value, bool valid, size_t enough)
{
	size_t count = 0;

	for (size_t i = 0; i < rule->count && count < enough; i++)
		count += validate_node(validator, rule->nodes[i], value) == valid;
	return count;
}

static bool passes_condition(struct validator *validator, const struct rule *rule,
			     const struct packed *value)
{
	struct node *branch = validator_choose_branch(validator, rule, value);

	return !branch || validate_node(validator, branch, value);
}

static __attribute__((noinline)) bool passes_unevaluated(struct validator *validator,
							 struct node *node, const struct rule *rule,
							 const struct packed *container)
{
	AUTO_FREE bool *evaluated = validator_find_evaluated(validator, node, container);
	size_t index = 0;

	PACKED_EACH(member, container)
		if (!evaluated[index++] && !validate_node(validator, rule->node, member))
			return false;
	return true;
}

bool validate_rule(struct validator *validator, struct node *node, const struct rule *rule,
		   const struct packed *value)
{
	switch (rule->kind) {
	case RULE_CONST:
		return instance_same(rule_value(rule), value);
	case RULE_ENUM:
		return passes_enum(rule, value);
	case RULE_MINIMUM:
	case RULE_MAXIMUM:
	case RULE_MULTIPLE:
		return passes_number(rule, value);
	case RULE_SIZE:
		return passes_size(rule, value);
	case RULE_PATTERN:
		return passes_pattern(validator, rule->pattern, value->text);
	case RULE_FORMAT:
		return format_accepts(rule->format, value->text);
	case RULE_ITEMS:
		return passes_items(validator, rule, value);
	case RULE_CONTAINS:
		return passes_contains(validator, rule, value);
	case RULE_UNIQUE:
		return passes_unique(validator, value);
	case RULE_REQUIRED:
		return passes_required(rule, value);
	case RULE_PROPERTIES:
		return passes_properties(validator, rule, value);
	case RULE_NAMES:
		return passes_names(validator, rule, value);
	case RULE_DEPENDENT:
		return passes_dependent(validator, rule, value);
	case RULE_REFERENCE:
	case RULE_ALL:
		return count_results(validator, rule, value, false, 1) == 0;
	case RULE_ANY:
		return count_results(validator, rule, value, true, 1) == 1;
	case RULE_ONE:
		return count_results(validator, rule, value, true, 2) == 1;
	case RULE_NOT:
		return count_results(validator, rule, value, true, 1) == 0;
	case RULE_IF:
		return passes_condition(validator, rule, value);
	case RULE_UNEVALUATED:
		return passes_unevaluated(validator, node, rule, value);
	}
	return false;
}

static struct memo *memo_slot(const struct schema *schema, const struct node *node,
			      const void *value)
{
	return &schema->memo[hash_mix((uintptr_t)node << 20, (uintptr_t)value) % MEMO_SIZE];
}

bool validate_node(struct validator *validator, struct node *node, const struct packed *value)
{
	struct schema *schema = validator->schema;
	enum type type = instance_type(value);
	size_t steps_before = validator->steps;
	bool valid = node->types & type;

	if (!valid || node->rule_count == 0)
		return valid;
	if (node->is_shared && schema->memo) {
		const struct memo *memo = memo_slot(schema, node, value);

		if (memo->node == node && memo->visit.value == value &&
		    memo->visit.walk == validator->walk)
			return memo->valid;
	}
	if (!validator_enter(validator))
		return false;
	for (size_t i = 0; valid && i < node->rule_count; i++)
		if (node->rules[i].applies_to & type)
			valid = validate_rule(validator, node, &node->rules[i], value);
	validator_leave(validator);
	if (node->is_shared && validator->steps - steps_before >= MEMO_WORTH) {
		if (!schema->memo)
			schema->memo = xcalloc(MEMO_SIZE, sizeof *schema->memo);
		*memo_slot(schema, node, value) =
			(struct memo){ node, { validator->walk, value }, valid };
	}
	return valid;
}
