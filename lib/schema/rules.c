/*
 * Turns the keywords of one subschema into rules. A schema need not have passed its metaschema by
 * now, and a custom one may allow anything, so no keyword is trusted to have the right shape.
 */
#include <stdlib.h>

#include "base/text.h"
#include "schema/node.h"

struct builder {
	struct schema *schema;
	struct node *node;
	const struct dialect *dialect;
	const cJSON *found[KEY_UNKNOWN];
	const cJSON *culprit; /* of the first failure, after which the rules do not matter */
	struct error *why;
};

static void refuse(struct builder *b, const cJSON *culprit, const char *reason)
{
	if (b->culprit)
		return;
	b->culprit = culprit;
	error_set(b->why, FAULT_BAD_SCHEMA, "%s", reason);
}

static struct rule *append_rule(struct node *node, enum rule_kind kind, unsigned applies_to,
				const cJSON *keyword)
{
	node->rules = xreallocarray(node->rules, node->rule_count + 1, sizeof *node->rules);
	struct rule *rule = &node->rules[node->rule_count++];

	memset(rule, 0, sizeof *rule);
	rule->kind = kind;
	rule->applies_to = applies_to;
	rule->keyword = keyword;
	return rule;
}

static struct rule *add_rule(struct builder *b, enum rule_kind kind, enum keyword keyword)
{
	return append_rule(b->node, kind, keyword_specs[keyword].applies_to, b->found[keyword]);
}

/* NULL for a keyword that is absent, or after a failure. */
static struct node *subschema(struct builder *b, const cJSON *json)
{
	if (!json || b->culprit)
		return NULL;
	struct schema_place *place = registry_place(&b->schema->registry, json);
	struct node *node = place ? compile_node(b->schema, b->node, place, b->why) : NULL;

	if (!place)
		refuse(b, json, "expected a schema: an object, true or false");
	else if (!node)
		b->culprit = json;
	return node;
}

static void add_subschema(struct builder *b, struct rule *rule, const cJSON *json)
{
	*PUSH(rule->nodes, rule->count) = subschema(b, json);
}

static void add_subschemas(struct builder *b, struct rule *rule, const cJSON *list)
{
	JSON_EACH(item, list)
		add_subschema(b, rule, item);
}

static struct schema_pattern *shared_pattern(struct builder *b, const char *source,
					     const cJSON *where)
{
	struct schema *schema = b->schema;
	struct schema_pattern *pattern = table_get(&schema->pattern_by_source, source);

	if (pattern || b->culprit)
		return pattern;
	pattern = pattern_compile(source, b->why);
	if (!pattern) {
		b->culprit = where;
		return NULL;
	}
	table_put(&schema->pattern_by_source, source, pattern);
	return *PUSH(schema->patterns, schema->pattern_count) = pattern;
}

static unsigned named_type(struct builder *b, const cJSON *name)
{
	static const struct {
		const char *name;
		enum type type;
	} types[] = {
		{ "object", TYPE_OBJECT },   { "array", TYPE_ARRAY },	{ "string", TYPE_STRING },
		{ "integer", TYPE_INTEGER }, { "number", TYPE_NUMBER }, { "boolean", TYPE_BOOLEAN },
		{ "null", TYPE_NULL },
	};

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (text_equal(json_string(name), types[i].name))
			return types[i].type == TYPE_INTEGER && b->dialect->draft == DRAFT_4 ?
				       TYPE_DIGITS :
				       types[i].type;
	refuse(b, name, "expected the name of a type");
	return 0;
}

static void compile_type(struct builder *b, const cJSON *value)
{
	b->node->types = cJSON_IsArray(value) ? 0 : named_type(b, value);
	JSON_EACH(name, value)
		b->node->types |= named_type(b, name);
}

static void add_names(struct rule *rule, const cJSON *list)
{
	JSON_EACH(item, list)
		if (cJSON_IsString(item))
			table_put(&rule->names, item->valuestring, item);
}

static void compile_enum(struct builder *b)
{
	struct rule *rule = add_rule(b, RULE_ENUM, KEY_ENUM);

	add_names(rule, rule->keyword);
	JSON_EACH(choice, rule->keyword)
		if (json_is_number(choice))
			table_put_at(&rule->numbers, instance_number_key(choice->valuestring),
				     choice->valuestring);
}

static void compile_required(struct builder *b, struct node *node, const cJSON *list)
{
	JSON_EACH(name, list)
		if (!cJSON_IsString(name))
			refuse(b, name, "expected the name of a property");
	add_names(append_rule(node, RULE_REQUIRED, TYPE_OBJECT, list), list);
}

static void compile_bound(struct builder *b, enum rule_kind kind, enum keyword keyword,
			  enum keyword exclusive)
{
	/* In draft 4 the exclusive keyword is a switch on the other one. */
	if (!json_is_number(b->found[keyword]))
		return;
	struct rule *rule = add_rule(b, kind, keyword);

	rule->number = number_read(rule->keyword->valuestring);
	rule->is_exclusive = keyword == exclusive || cJSON_IsTrue(b->found[exclusive]);
}

static void compile_multiple(struct builder *b)
{
	struct rule *rule = add_rule(b, RULE_MULTIPLE, KEY_MULTIPLE_OF);

	rule->number = number_read(rule->keyword->valuestring);
	if (rule->number.sign <= 0)
		refuse(b, rule->keyword, "expected a number greater than 0");
	if (rule->number.count > NUMBER_DIVISOR_DIGITS_MAX)
		refuse(b, rule->keyword, "more significant digits than the limit of 200");
}

static size_t size_or(struct builder *b, const cJSON *value, size_t otherwise)
{
	if (!value)
		return otherwise;
	struct number number = number_read(value->valuestring);

	if (number.sign < 0)
		refuse(b, value, "expected at least 0");
	return number_to_size(&number);
}

static void compile_size(struct builder *b, enum keyword keyword, bool is_minimum)
{
	struct rule *rule = add_rule(b, RULE_SIZE, keyword);

	rule->least = size_or(b, is_minimum ? rule->keyword : NULL, 0);
	rule->most = size_or(b, is_minimum ? NULL : rule->keyword, SIZE_MAX);
}

static void compile_format(struct builder *b, const cJSON *name)
{
	bool is_demanded = b->dialect->vocabularies & VOCABULARY_FORMAT_ASSERTION;
	struct format *format;

	if (b->culprit || (!is_demanded && !b->schema->assert_format))
		return;
	if (formats_find(&b->schema->formats, name->valuestring, &format, b->why) < 0)
		b->culprit = name;
	else if (format)
		add_rule(b, RULE_FORMAT, KEY_FORMAT)->format = format;
	else if (is_demanded && b->dialect->draft == DRAFT_2020_12)
		refuse(b, name, "an unknown format, which the metaschema says must be asserted");
}

static void compile_items(struct builder *b, enum keyword keyword)
{
	struct rule *rule = add_rule(b, RULE_ITEMS, keyword);
	const cJSON *first = b->found[KEY_PREFIX_ITEMS], *rest = b->found[KEY_ITEMS];

	if (b->dialect->draft != DRAFT_2020_12 && cJSON_IsArray(rest)) {
		first = rest;
		rest = b->found[KEY_ADDITIONAL_ITEMS];
	}
	add_subschemas(b, rule, first);
	rule->node = subschema(b, rest);
	b->found[KEY_ITEMS] = NULL;
}

static void compile_contains(struct builder *b)
{
	struct rule *rule = add_rule(b, RULE_CONTAINS, KEY_CONTAINS);

	rule->node = subschema(b, rule->keyword);
	rule->least = size_or(b, b->found[KEY_MIN_CONTAINS], 1);
	rule->most = size_or(b, b->found[KEY_MAX_CONTAINS], SIZE_MAX);
}

static void compile_properties(struct builder *b, enum keyword keyword)
{
	struct rule *rule = add_rule(b, RULE_PROPERTIES, keyword);
	size_t pattern_count = 0;

	JSON_EACH(property, b->found[KEY_PROPERTIES])
		table_put(&rule->names, property->string, subschema(b, property));
	JSON_EACH(property, b->found[KEY_PATTERN_PROPERTIES]) {
		add_subschema(b, rule, property);
		*PUSH(rule->patterns, pattern_count) =
			shared_pattern(b, property->string, property);
	}
	rule->node = subschema(b, b->found[KEY_ADDITIONAL_PROPERTIES]);
	b->found[KEY_PATTERN_PROPERTIES] = b->found[KEY_ADDITIONAL_PROPERTIES] = NULL;
}

/* A list of names becomes a node that requires them. */
static void compile_dependent(struct builder *b, enum keyword keyword)
{
	struct rule *rule = add_rule(b, RULE_DEPENDENT, keyword);

	JSON_EACH(dependency, rule->keyword) {
		struct node *node;

		if (cJSON_IsArray(dependency)) {
			node = compile_blank_node(b->schema, b->node);
			compile_required(b, node, dependency);
		} else {
			node = subschema(b, dependency);
		}
		*PUSH(rule->nodes, rule->count) = node;
		table_put(&rule->names, dependency->string, node);
	}
}

static void compile_link(struct builder *b, enum keyword keyword)
{
	struct rule *rule = add_rule(b, RULE_REFERENCE, keyword);
	struct node *target =
		compile_reference(b->schema, b->node, keyword, rule->keyword->valuestring, b->why);

	*PUSH(rule->nodes, rule->count) = target;
	if (!target)
		b->culprit = rule->keyword;
}

static void compile_condition(struct builder *b)
{
	struct rule *rule = add_rule(b, RULE_IF, KEY_IF);

	add_subschema(b, rule, b->found[KEY_IF]);
	add_subschema(b, rule, b->found[KEY_THEN]);
	add_subschema(b, rule, b->found[KEY_ELSE]);
}

static void compile_assertion(struct builder *b, enum keyword keyword, const cJSON *value)
{
	switch (keyword) {
	case KEY_TYPE:
		return compile_type(b, value);
	case KEY_CONST:
		add_rule(b, RULE_CONST, keyword);
		return;
	case KEY_ENUM:
		return compile_enum(b);
	case KEY_MINIMUM:
	case KEY_EXCLUSIVE_MINIMUM:
		return compile_bound(b, RULE_MINIMUM, keyword, KEY_EXCLUSIVE_MINIMUM);
	case KEY_MAXIMUM:
	case KEY_EXCLUSIVE_MAXIMUM:
		return compile_bound(b, RULE_MAXIMUM, keyword, KEY_EXCLUSIVE_MAXIMUM);
	case KEY_MULTIPLE_OF:
		return compile_multiple(b);
	case KEY_MIN_LENGTH:
	case KEY_MIN_ITEMS:
	case KEY_MIN_PROPERTIES:
		return compile_size(b, keyword, true);
	case KEY_MAX_LENGTH:
	case KEY_MAX_ITEMS:
	case KEY_MAX_PROPERTIES:
		return compile_size(b, keyword, false);
	case KEY_PATTERN:
		add_rule(b, RULE_PATTERN, keyword)->pattern =
			shared_pattern(b, value->valuestring, value);
		return;
	case KEY_FORMAT:
		return compile_format(b, value);
	case KEY_UNIQUE_ITEMS:
		if (cJSON_IsTrue(value))
			add_rule(b, RULE_UNIQUE, keyword);
		return;
	case KEY_REQUIRED:
		return compile_required(b, b->node, value);
	default:
		return;
	}
}

static void compile_keyword(struct builder *b, enum keyword keyword, const cJSON *value)
{
	switch (keyword) {
	case KEY_PREFIX_ITEMS:
	case KEY_ITEMS:
		return compile_items(b, keyword);
	case KEY_CONTAINS:
		return compile_contains(b);
	case KEY_PROPERTIES:
	case KEY_PATTERN_PROPERTIES:
	case KEY_ADDITIONAL_PROPERTIES:
		return compile_properties(b, keyword);
	case KEY_PROPERTY_NAMES:
		add_rule(b, RULE_NAMES, keyword)->node = subschema(b, value);
		return;
	case KEY_DEPENDENT_REQUIRED:
	case KEY_DEPENDENT_SCHEMAS:
	case KEY_DEPENDENCIES:
		return compile_dependent(b, keyword);
	case KEY_REF:
	case KEY_DYNAMIC_REF:
	case KEY_RECURSIVE_REF:
		return compile_link(b, keyword);
	case KEY_ALL_OF:
		return add_subschemas(b, add_rule(b, RULE_ALL, keyword), value);
	case KEY_ANY_OF:
		return add_subschemas(b, add_rule(b, RULE_ANY, keyword), value);
	case KEY_ONE_OF:
		return add_subschemas(b, add_rule(b, RULE_ONE, keyword), value);
	case KEY_NOT:
		return add_subschema(b, add_rule(b, RULE_NOT, keyword), value);
	case KEY_IF:
		return compile_condition(b);
	case KEY_UNEVALUATED_ITEMS:
	case KEY_UNEVALUATED_PROPERTIES:
		add_rule(b, RULE_UNEVALUATED, keyword)->node = subschema(b, value);
		return;
	default:
		return compile_assertion(b, keyword, value);
	}
}

int rules_compile(struct schema *schema, struct node *node, struct error *why)
{
	const struct schema_place *place = node->place;
	struct builder b = { schema, node, &place->resource->dialect, .why = why };
	bool only_ref = draft_is_legacy(b.dialect->draft) && json_get(place->json, "$ref");

	if (cJSON_IsFalse(place->json))
		node->types = 0;
	JSON_EACH(member, place->json) {
		enum keyword keyword = dialect_keyword(b.dialect, member->string);

		if (keyword == KEY_UNKNOWN || (only_ref && keyword != KEY_REF))
			continue;
		if (!(instance_type_of_tree(member) & keyword_specs[keyword].takes))
			refuse(&b, member, "this keyword cannot have a value of this type");
		b.found[keyword] = member;
	}
	for (enum keyword keyword = 0; keyword < KEY_UNKNOWN && !b.culprit; keyword++)
		if (b.found[keyword])
			compile_keyword(&b, keyword, b.found[keyword]);
	return b.culprit ? document_locate_error(place->resource->document, b.culprit, why) : 0;
}

const struct packed *rule_value(const struct rule *rule)
{
	if (!rule->value)
		((struct rule *)rule)->value = packed_from_tree(rule->keyword);
	return rule->value;
}

void rules_release(struct node *node)
{
	for (size_t i = 0; i < node->rule_count; i++) {
		struct rule *rule = &node->rules[i];

		if (rule->kind == RULE_PROPERTIES)
			free(rule->patterns);
		if (rule->kind == RULE_ENUM)
			table_release(&rule->numbers);
		table_release(&rule->names);
		free(rule->nodes);
		free(rule->value);
	}
	free(node->rules);
}
