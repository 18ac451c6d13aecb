#include "provider/strict.h"

#include "base/text.h"

enum { LEVELS_MAX = 10, PROPERTIES_MAX = 5000, ENUM_VALUES_MAX = 1000 };

struct totals {
	int properties, enum_values;
};

static bool fits(const cJSON *schema, int level, struct totals *totals);

static bool is_known_keyword(const char *keyword)
{
	static const char *const keywords[] = {
		"$schema",
		"$defs",
		"definitions",
		"$ref",
		"title",
		"description",
		"type",
		"enum",
		"const",
		"anyOf",
		"properties",
		"required",
		"additionalProperties",
		"items",
		"minItems",
		"maxItems",
		"pattern",
		"minimum",
		"maximum",
		"exclusiveMinimum",
		"exclusiveMaximum",
		"multipleOf",
	};

	for (size_t i = 0; i < COUNT_OF(keywords); i++)
		if (text_equal(keyword, keywords[i]))
			return true;
	return false;
}

static bool has_type(const cJSON *schema, const char *type)
{
	JSON_EACH(each, json_get(schema, "type"))
		if (text_equal(json_string(each), type))
			return true;
	return text_equal(json_get_string(schema, "type"), type);
}

static bool all_fit(const cJSON *schemas, int level, struct totals *totals)
{
	JSON_EACH(schema, schemas)
		if (!fits(schema, level, totals))
			return false;
	return true;
}

/* Closed, with every property required. A valid schema repeats no name in `required`. */
static bool object_fits(const cJSON *schema, struct totals *totals)
{
	const cJSON *properties = json_get(schema, "properties");
	const cJSON *required = json_get(schema, "required");
	int count = cJSON_GetArraySize(properties);

	totals->properties += count;
	if (!cJSON_IsFalse(json_get(schema, "additionalProperties")) ||
	    totals->properties > PROPERTIES_MAX || cJSON_GetArraySize(required) != count)
		return false;
	JSON_EACH(name, required)
		if (!json_get(properties, json_string(name)))
			return false;
	return true;
}

static bool fits(const cJSON *schema, int level, struct totals *totals)
{
	const char *reference = json_get_string(schema, "$ref");
	const cJSON *items = json_get(schema, "items");

	if (!cJSON_IsObject(schema) || level > LEVELS_MAX)
		return false;
	if (reference)
		return reference[0] == '#' && cJSON_GetArraySize(schema) == 1;
	JSON_EACH(keyword, schema)
		if (!is_known_keyword(keyword->string))
			return false;
	totals->enum_values += cJSON_GetArraySize(json_get(schema, "enum"));
	if (!json_get(schema, "type") && !json_get(schema, "anyOf") && !json_get(schema, "enum"))
		return false;
	if (has_type(schema, "object") && !object_fits(schema, totals))
		return false;
	if ((has_type(schema, "array") || items) && !fits(items, level + 1, totals))
		return false;
	return totals->enum_values <= ENUM_VALUES_MAX &&
	       all_fit(json_get(schema, "properties"), level + 1, totals) &&
	       all_fit(json_get(schema, "anyOf"), level, totals) &&
	       all_fit(json_get(schema, "$defs"), level, totals) &&
	       all_fit(json_get(schema, "definitions"), level, totals);
}

bool schema_fits_openai(const cJSON *schema)
{
	return text_equal(json_get_string(schema, "type"), "object") &&
	       !json_get(schema, "anyOf") && fits(schema, 1, &(struct totals){ 0 });
}
