#include "provider/strict.h"

#include "base/text.h"

/* OpenAI's limits. The others state none, and refuse what they find too large. */
enum { LEVELS_MAX = 10, PROPERTIES_MAX = 5000, ENUM_VALUES_MAX = 1000 };
/* References can make a small schema unfold without end. */
enum { DEPTH_MAX = 64, VISITS_MAX = 100000 };

#define COMMON_KEYWORDS \
	"$schema $defs $ref title description type enum anyOf properties required " \
	"additionalProperties items minItems "

struct subset {
	const char *keywords; /* with spaces between them */
	bool (*allows)(const cJSON *schema);
	bool allows_recursion;
};

struct subset_check {
	const struct subset *subset;
	const cJSON *root;
	int properties, enum_values, visits, depth;
};

static bool fits(const cJSON *schema, int level, struct subset_check *check);

bool strict_has_type(const cJSON *schema, const char *type)
{
	JSON_EACH(each, json_get(schema, "type"))
		if (text_equal(json_string(each), type))
			return true;
	return json_member_is(schema, "type", type);
}

static bool all_fit(const cJSON *schemas, int level, struct subset_check *check)
{
	JSON_EACH(schema, schemas)
		if (!fits(schema, level, check))
			return false;
	return true;
}

/* Only the root, and definitions at the root, can be referred to everywhere. */
const cJSON *strict_resolve(const cJSON *root, const char *reference)
{
	const char *name;

	if ((name = text_after(reference, "#/$defs/")))
		return json_get(json_get(root, "$defs"), name);
	if ((name = text_after(reference, "#/definitions/")))
		return json_get(json_get(root, "definitions"), name);
	return text_equal(reference, "#") ? root : NULL;
}

static bool reference_fits(const cJSON *schema, int level, struct subset_check *check)
{
	const cJSON *target = strict_resolve(check->root, json_get_string(schema, "$ref"));

	if (!target || cJSON_GetArraySize(schema) != 1)
		return false;
	/* A cycle runs into the limit on depth. */
	return check->subset->allows_recursion || fits(target, level, check);
}

static bool says_what_it_is(const cJSON *schema)
{
	JSON_EACH(keyword, schema)
		if (word_is_listed(keyword->string, "type anyOf oneOf allOf enum"))
			return true;
	return false;
}

static bool node_fits(const cJSON *schema, int level, struct subset_check *check)
{
	const cJSON *items = json_get(schema, "items");
	const cJSON *others = json_get(schema, "additionalProperties");

	JSON_EACH(keyword, schema) {
		if (!word_is_listed(keyword->string, check->subset->keywords))
			return false;
		if (word_is_listed(keyword->string, "anyOf oneOf allOf $defs definitions") &&
		    !all_fit(keyword, level, check))
			return false;
		if (word_is_listed(keyword->string, "properties prefixItems") &&
		    !all_fit(keyword, level + 1, check))
			return false;
	}
	check->properties += cJSON_GetArraySize(json_get(schema, "properties"));
	check->enum_values += cJSON_GetArraySize(json_get(schema, "enum"));
	if (check->properties > PROPERTIES_MAX || check->enum_values > ENUM_VALUES_MAX ||
	    !says_what_it_is(schema) || !check->subset->allows(schema))
		return false;
	if (cJSON_IsObject(others) && !fits(others, level + 1, check))
		return false;
	if (!items)
		return !strict_has_type(schema, "array") || json_get(schema, "prefixItems");
	return fits(items, level + 1, check);
}

static bool fits(const cJSON *schema, int level, struct subset_check *check)
{
	if (!cJSON_IsObject(schema) || level > LEVELS_MAX || check->depth == DEPTH_MAX ||
	    ++check->visits > VISITS_MAX)
		return false;
	check->depth++;
	bool does_fit = json_get_string(schema, "$ref") ? reference_fits(schema, level, check) :
							  node_fits(schema, level, check);

	check->depth--;
	return does_fit;
}

static bool is_within(const cJSON *schema, const struct subset *subset)
{
	return fits(schema, 1, &(struct subset_check){ .subset = subset, .root = schema });
}

static bool is_closed(const cJSON *schema)
{
	return !strict_has_type(schema, "object") ||
	       cJSON_IsFalse(json_get(schema, "additionalProperties"));
}

/* Every property is required. A valid schema repeats no name in `required`. */
static bool openai_allows(const cJSON *schema)
{
	const cJSON *properties = json_get(schema, "properties");
	const cJSON *required = json_get(schema, "required");

	JSON_EACH(name, required)
		if (!json_get(properties, json_string(name)))
			return false;
	return is_closed(schema) && cJSON_GetArraySize(required) == cJSON_GetArraySize(properties);
}

bool strict_fits_openai(const cJSON *schema)
{
	static const struct subset subset = {
		COMMON_KEYWORDS "definitions const maxItems pattern minimum maximum "
				"exclusiveMinimum exclusiveMaximum multipleOf",
		openai_allows,
		.allows_recursion = true,
	};

	return json_member_is(schema, "type", "object") && !json_get(schema, "anyOf") &&
	       is_within(schema, &subset);
}

static bool anthropic_allows(const cJSON *schema)
{
	JSON_EACH(value, json_get(schema, "enum"))
		if (cJSON_IsObject(value) || cJSON_IsArray(value))
			return false;
	const cJSON *constant = json_get(schema, "const");

	return is_closed(schema) && !cJSON_IsObject(constant) && !cJSON_IsArray(constant) &&
	       json_get_integer(schema, "minItems", 0) <= 1 &&
	       word_is_listed(json_get_string_or(schema, "format", "date"),
			      "date-time time date duration email hostname uri ipv4 ipv6 uuid");
}

bool strict_fits_anthropic(const cJSON *schema)
{
	static const struct subset subset = {
		COMMON_KEYWORDS "definitions const allOf pattern format",
		anthropic_allows,
	};

	return is_within(schema, &subset);
}

static bool gemini_allows(const cJSON *schema)
{
	JSON_EACH(value, json_get(schema, "enum"))
		if (!cJSON_IsString(value) && !json_is_number(value))
			return false;
	return true;
}

bool strict_fits_gemini(const cJSON *schema)
{
	static const struct subset subset = {
		COMMON_KEYWORDS "oneOf prefixItems maxItems minimum maximum format",
		gemini_allows,
	};

	return is_within(schema, &subset);
}
