#include "provider/tool_schema.h"

#include "base/text.h"
#include "provider/strict.h"

/* How many branches and references of one root are followed, since references may form a cycle. */
enum { BRANCHES_MAX = 256 };

static const char *const combiners[] = { "allOf", "anyOf", "oneOf" };

/* Branches that share a property often differ in it, as in a "kind" that tells them apart. */
static void merge_property(cJSON *properties, const cJSON *property)
{
	const cJSON *known = json_get(properties, property->string);

	if (!known) {
		json_add_copy(properties, property->string, property);
		return;
	}
	AUTO_FREE char *old = json_print(known), *new = json_print(property);

	if (text_equal(old, new))
		return;
	cJSON *either = cJSON_CreateObject(), *choices = json_add_array(either, "anyOf");

	JSON_EACH(choice, json_get(known, "anyOf"))
		json_add_copy(choices, NULL, choice);
	if (!json_first(choices))
		json_add_copy(choices, NULL, known);
	json_add_copy(choices, NULL, property);
	json_set(properties, property->string, either);
}

struct merge {
	const cJSON *root;
	cJSON *properties;
	struct strings required;
	int branches;
};

/* `always` says that the branch holds for all arguments, and is not one of several choices. */
static void merge_branch(struct merge *merge, const cJSON *branch, bool always)
{
	if (!branch || merge->branches++ > BRANCHES_MAX)
		return;
	JSON_EACH(property, json_get(branch, "properties"))
		if (property->string)
			merge_property(merge->properties, property);
	JSON_EACH(name, always ? json_get(branch, "required") : NULL)
		if (json_string(name) && !strings_contain(&merge->required, json_string(name)))
			strings_add(&merge->required, json_string(name));
	merge_branch(merge, strict_resolve(merge->root, json_get_string_or(branch, "$ref", "")),
		     always);
	for (size_t i = 0; i < COUNT_OF(combiners); i++)
		JSON_EACH(each, json_get(branch, combiners[i]))
			merge_branch(merge, each, always && text_equal(combiners[i], "allOf"));
}

/* OpenAI and Gemini want the items of each array, and Anthropic takes only draft 2020-12. */
static void modernise(cJSON *schema)
{
	static const char *const once_boolean[] = { "required", "exclusiveMinimum",
						    "exclusiveMaximum" };
	static const char *const holders[] = { "properties", "$defs", "definitions", "prefixItems",
					       "allOf",	     "anyOf", "oneOf" };

	if (!cJSON_IsObject(schema))
		return;
	for (size_t i = 0; i < COUNT_OF(once_boolean); i++)
		if (cJSON_IsBool(json_get(schema, once_boolean[i])))
			json_remove(schema, once_boolean[i]);
	if (cJSON_IsArray(json_get(schema, "items")))
		json_set(schema, "prefixItems", json_take(schema, "items"));
	if (strict_has_type(schema, "array") && !json_get(schema, "items"))
		json_add_object(schema, "items");
	modernise((cJSON *)json_get(schema, "items"));
	modernise((cJSON *)json_get(schema, "additionalProperties"));
	for (size_t i = 0; i < COUNT_OF(holders); i++)
		JSON_EACH(each, json_get(schema, holders[i]))
			modernise((cJSON *)each);
}

/* The root must be a plain object with properties, so those of its branches move up into it. */
cJSON *tool_schema_portable(const cJSON *parameters)
{
	static const char *const left_out[] = { "type",	 "properties", "required", "$ref", "allOf",
						"anyOf", "oneOf",      "enum",	   "not" };
	cJSON *schema = cJSON_CreateObject();

	json_add_string(schema, "type", "object");
	struct merge merge = { parameters, json_add_object(schema, "properties") };

	merge_branch(&merge, parameters, true);
	cJSON *required = merge.required.count > 0 ? json_add_array(schema, "required") : NULL;

	for (size_t i = 0; i < merge.required.count; i++)
		json_add_string(required, NULL, merge.required.items[i]);
	strings_release(&merge.required);
	JSON_EACH(field, cJSON_IsObject(parameters) ? parameters : NULL) {
		size_t i = 0;

		while (i < COUNT_OF(left_out) && !text_equal(field->string, left_out[i]))
			i++;
		if (i == COUNT_OF(left_out))
			json_add_copy(schema, field->string, field);
	}
	modernise(schema);
	return schema;
}

cJSON *tool_schema_describe(const cJSON *tools)
{
	cJSON *list = cJSON_CreateArray();

	JSON_EACH(tool, tools) {
		cJSON *entry = json_add_object(list, NULL);

		json_add_borrowed(entry, "name", json_get(tool, "name"));
		json_add_borrowed(entry, "description", json_get(tool, "description"));
		json_add(entry, "parameters", tool_schema_portable(json_get(tool, "parameters")));
	}
	return list;
}
