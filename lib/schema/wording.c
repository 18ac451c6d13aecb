/* Reasons, each of the form "expected this, found that". */
#include <stdlib.h>

#include "base/text.h"
#include "schema/explain.h"

#define SHOWN_BYTES 80
#define SHOWN_SCHEMA_BYTES 200
#define SHOWN_CHOICES 24

static void write_scalar(struct buf *out, int type, const char *text)
{
	AUTO_FREE char *start = xstrndup(text, SHOWN_SCHEMA_BYTES + 8);

	json_write(out, &(cJSON){ .type = type, .valuestring = start });
}

/* As json_write, but it stops soon after out->length passes `end`, however large the value. */
static void write_start(struct buf *out, const struct packed *value, size_t end)
{
	bool is_object = value->type == cJSON_Object;

	if (!packed_first(value))
		return write_scalar(out, value->type, value->text);
	buf_putc(out, is_object ? '{' : '[');
	PACKED_EACH(member, value) {
		if (out->length > end)
			break;
		if (is_object) {
			write_start(out, packed_name(member), end);
			buf_putc(out, ':');
		}
		write_start(out, member, end);
		buf_putc(out, member->has_next ? ',' : is_object ? '}' : ']');
	}
}

static void cut_at(struct buf *out, size_t end)
{
	if (out->length > end) {
		buf_truncate(out, text_floor(out->data, end));
		buf_puts(out, "...");
	}
}

static void say_json_within(struct buf *out, const struct packed *value, size_t most)
{
	size_t end = out->length + most;

	write_start(out, value, end);
	cut_at(out, end);
}

static void say_json(struct buf *out, const struct packed *value)
{
	say_json_within(out, value, SHOWN_BYTES);
}

void wording_name(struct buf *out, const char *name)
{
	size_t end = out->length + SHOWN_BYTES;

	write_scalar(out, cJSON_String, name);
	cut_at(out, end);
}

static void say_found(struct buf *out, const struct packed *value)
{
	enum type type = instance_type(value);

	buf_puts(out, ", found ");
	buf_puts(out, type == TYPE_STRING ? "the string " :
		      type & TYPE_NUMBER  ? "the number " :
		      type == TYPE_OBJECT ? "the object " :
		      type == TYPE_ARRAY  ? "the array " :
					    "");
	say_json(out, value);
}

static void say_list(struct buf *out, const struct strings *words, bool has_more)
{
	for (size_t i = 0; i < words->count; i++) {
		if (i > 0)
			buf_puts(out, i + 1 == words->count && !has_more ? " or " : ", ");
		buf_puts(out, words->items[i]);
	}
	if (has_more)
		buf_puts(out, " or another that the schema lists");
}

static void add_type_names(struct strings *words, unsigned types)
{
	static const struct {
		enum type type;
		const char *name;
	} names[] = {
		{ TYPE_OBJECT, "an object" },	{ TYPE_ARRAY, "an array" },
		{ TYPE_STRING, "a string" },	{ TYPE_NUMBER, "a number" },
		{ TYPE_INTEGER, "an integer" }, { TYPE_DIGITS, "an integer" },
		{ TYPE_BOOLEAN, "a boolean" },	{ TYPE_NULL, "null" },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if ((types & names[i].type) == names[i].type) {
			strings_add(words, names[i].name);
			types &= ~(unsigned)names[i].type;
		}
	}
}

void wording_not_among(struct buf *out, const struct choices *choices, const struct packed *value)
{
	AUTO_STRINGS struct strings words = { 0 };
	size_t shown = 0;

	for (; shown < choices->count && words.count < SHOWN_CHOICES; shown++) {
		AUTO_BUF struct buf word = { 0 };

		say_json(&word, choices->values[shown]);
		if (!strings_contain(&words, word.data))
			strings_add(&words, word.data);
	}
	add_type_names(&words, choices->types);
	buf_puts(out, words.count ? "expected " : "expected no value here");
	say_list(out, &words, shown < choices->count);
	say_found(out, value);
}

static void say_not_listed(struct buf *out, const struct rule *rule, const struct packed *value)
{
	struct choices choices = { 0 };

	choices_add(&choices, rule);
	wording_not_among(out, &choices, value);
	free(choices.values);
}

/* "expected at least 2 items", for whichever bound the count breaks. */
static void say_bound(struct buf *out, const struct rule *rule, size_t count, const char *one,
		      const char *many)
{
	size_t bound = count < rule->least ? rule->least : rule->most;

	buf_printf(out, "expected at %s %zu %s", count < rule->least ? "least" : "most", bound,
		   bound == 1 ? one : many);
}

static void say_wrong_size(struct buf *out, const struct rule *rule, const struct packed *value)
{
	size_t size = instance_size(value);

	if (value->type == cJSON_String)
		say_bound(out, rule, size, "character", "characters");
	else if (value->type == cJSON_Array)
		say_bound(out, rule, size, "item", "items");
	else
		say_bound(out, rule, size, "property", "properties");
	buf_printf(out, ", found %zu", size);
	if (value->type == cJSON_String) {
		buf_puts(out, " in ");
		say_json(out, value);
	}
}

static void say_not_contained(struct buf *out, struct validator *validator, const struct rule *rule,
			      const struct packed *array)
{
	size_t count = 0;

	PACKED_EACH(item, array)
		count += validate_node(validator, rule->node, item);
	say_bound(out, rule, count, "item that matches ", "items that match ");
	say_json_within(out, rule_value(rule), SHOWN_SCHEMA_BYTES);
	buf_printf(out, ", found %zu", count);
}

static void say_repeated(struct buf *out, const struct packed *array)
{
	const struct packed *repeat = instance_find_repeat(array, &(size_t){ 0 });
	size_t first = SIZE_MAX, second = 0;

	PACKED_EACH(item, array) {
		if (item == repeat)
			break;
		if (first == SIZE_MAX && instance_same(item, repeat))
			first = second;
		second++;
	}
	buf_puts(out, "expected unique items");
	say_found(out, repeat);
	buf_printf(out, " at both %zu and %zu", first, second);
}

static void say_ambiguous(struct buf *out, struct validator *validator, const struct rule *rule,
			  const struct packed *value)
{
	buf_puts(out, "expected a match with exactly one branch of oneOf");
	say_found(out, value);
	for (size_t i = 0, shown = 0; i < rule->count && shown < 2; i++)
		if (validate_node(validator, rule->nodes[i], value))
			buf_printf(out, shown++ ? " and %zu" : ", which matches both %zu", i);
}

static const char *expectation(const struct rule *rule)
{
	switch (rule->kind) {
	case RULE_MINIMUM:
		return rule->is_exclusive ? "more than" : "at least";
	case RULE_MAXIMUM:
		return rule->is_exclusive ? "less than" : "at most";
	case RULE_MULTIPLE:
		return "a multiple of";
	case RULE_PATTERN:
		return "a string that matches";
	case RULE_FORMAT:
		return "a string in the format";
	case RULE_NOT:
		return "a value that does not match";
	default:
		return "a value that matches one of";
	}
}

void wording_failed(struct buf *out, struct validator *validator, const struct rule *rule,
		    const struct packed *value)
{
	switch (rule->kind) {
	case RULE_CONST:
	case RULE_ENUM:
		return say_not_listed(out, rule, value);
	case RULE_SIZE:
		return say_wrong_size(out, rule, value);
	case RULE_CONTAINS:
		return say_not_contained(out, validator, rule, value);
	case RULE_UNIQUE:
		return say_repeated(out, value);
	case RULE_ONE:
		return say_ambiguous(out, validator, rule, value);
	default:
		buf_printf(out, "expected %s ", expectation(rule));
		say_json_within(out, rule_value(rule), SHOWN_SCHEMA_BYTES);
		say_found(out, value);
	}
}

void wording_unexpected(struct buf *out, const struct node *node, const struct rule *rule,
			const struct packed *member)
{
	AUTO_STRINGS struct strings words = { 0 };
	const cJSON *known = json_first(json_get(node->place->json, "properties"));
	bool is_closed = rule->kind == RULE_PROPERTIES;

	if (rule->applies_to == TYPE_ARRAY) {
		buf_puts(out, "expected no item here");
		return say_found(out, member);
	}
	for (; is_closed && known && words.count < SHOWN_CHOICES; known = known->next) {
		AUTO_BUF struct buf word = { 0 };

		wording_name(&word, known->string);
		if (!cJSON_IsFalse(known))
			strings_add(&words, word.data);
	}
	for (size_t i = 0; is_closed && i < MIN(rule->count, SHOWN_CHOICES); i++) {
		AUTO_BUF struct buf word = { 0 };

		wording_name(&word, pattern_source(rule->patterns[i]));
		if (rule->nodes[i]->types)
			strings_addf(&words, "one that matches %s", word.data);
	}
	buf_puts(out, words.count ? "expected a property named " :
		      is_closed	  ? "expected no properties" :
				    "expected only properties that the schema describes");
	say_list(out, &words, is_closed && known);
	buf_puts(out, ", found the unexpected property ");
	wording_name(out, packed_name(member)->text);
}
