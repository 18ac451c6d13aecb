#include "schema/dialect.h"

#include "base/embed.h"
#include "base/text.h"

#define SINCE(draft) DRAFT_##draft, DRAFT_2020_12

const struct keyword_spec keyword_specs[KEY_UNKNOWN] = {
	[KEY_TYPE] = { "type", SINCE(4), VOCABULARY_VALIDATION, TYPE_STRING | TYPE_ARRAY,
		       TYPE_ANY },
	[KEY_CONST] = { "const", SINCE(6), VOCABULARY_VALIDATION, TYPE_ANY, TYPE_ANY },
	[KEY_ENUM] = { "enum", SINCE(4), VOCABULARY_VALIDATION, TYPE_ARRAY, TYPE_ANY },
	[KEY_MINIMUM] = { "minimum", SINCE(4), VOCABULARY_VALIDATION, TYPE_NUMBER, TYPE_NUMBER },
	[KEY_EXCLUSIVE_MINIMUM] = { "exclusiveMinimum", SINCE(4), VOCABULARY_VALIDATION,
				    TYPE_NUMBER | TYPE_BOOLEAN, TYPE_NUMBER },
	[KEY_MAXIMUM] = { "maximum", SINCE(4), VOCABULARY_VALIDATION, TYPE_NUMBER, TYPE_NUMBER },
	[KEY_EXCLUSIVE_MAXIMUM] = { "exclusiveMaximum", SINCE(4), VOCABULARY_VALIDATION,
				    TYPE_NUMBER | TYPE_BOOLEAN, TYPE_NUMBER },
	[KEY_MULTIPLE_OF] = { "multipleOf", SINCE(4), VOCABULARY_VALIDATION, TYPE_NUMBER,
			      TYPE_NUMBER },
	[KEY_MIN_LENGTH] = { "minLength", SINCE(4), VOCABULARY_VALIDATION, TYPE_INTEGER,
			     TYPE_STRING },
	[KEY_MAX_LENGTH] = { "maxLength", SINCE(4), VOCABULARY_VALIDATION, TYPE_INTEGER,
			     TYPE_STRING },
	[KEY_PATTERN] = { "pattern", SINCE(4), VOCABULARY_VALIDATION, TYPE_STRING, TYPE_STRING },
	[KEY_FORMAT] = { "format", SINCE(4), VOCABULARY_CORE, TYPE_STRING, TYPE_STRING },
	[KEY_MIN_ITEMS] = { "minItems", SINCE(4), VOCABULARY_VALIDATION, TYPE_INTEGER, TYPE_ARRAY },
	[KEY_MAX_ITEMS] = { "maxItems", SINCE(4), VOCABULARY_VALIDATION, TYPE_INTEGER, TYPE_ARRAY },
	[KEY_PREFIX_ITEMS] = { "prefixItems", SINCE(2020_12), VOCABULARY_APPLICATOR, TYPE_ARRAY,
			       TYPE_ARRAY, HOLDS_SCHEMAS },
	[KEY_ITEMS] = { "items", SINCE(4), VOCABULARY_APPLICATOR, TYPE_SCHEMA | TYPE_ARRAY,
			TYPE_ARRAY, HOLDS_SCHEMAS },
	[KEY_ADDITIONAL_ITEMS] = { "additionalItems", DRAFT_4, DRAFT_2019_09, VOCABULARY_APPLICATOR,
				   TYPE_SCHEMA, TYPE_ARRAY, HOLDS_SCHEMAS },
	[KEY_CONTAINS] = { "contains", SINCE(6), VOCABULARY_APPLICATOR, TYPE_SCHEMA, TYPE_ARRAY,
			   HOLDS_SCHEMAS },
	[KEY_MIN_CONTAINS] = { "minContains", SINCE(2019_09), VOCABULARY_VALIDATION, TYPE_INTEGER,
			       TYPE_ARRAY },
	[KEY_MAX_CONTAINS] = { "maxContains", SINCE(2019_09), VOCABULARY_VALIDATION, TYPE_INTEGER,
			       TYPE_ARRAY },
	[KEY_UNIQUE_ITEMS] = { "uniqueItems", SINCE(4), VOCABULARY_VALIDATION, TYPE_BOOLEAN,
			       TYPE_ARRAY },
	[KEY_REQUIRED] = { "required", SINCE(4), VOCABULARY_VALIDATION, TYPE_ARRAY, TYPE_OBJECT },
	[KEY_MIN_PROPERTIES] = { "minProperties", SINCE(4), VOCABULARY_VALIDATION, TYPE_INTEGER,
				 TYPE_OBJECT },
	[KEY_MAX_PROPERTIES] = { "maxProperties", SINCE(4), VOCABULARY_VALIDATION, TYPE_INTEGER,
				 TYPE_OBJECT },
	[KEY_PROPERTIES] = { "properties", SINCE(4), VOCABULARY_APPLICATOR, TYPE_OBJECT,
			     TYPE_OBJECT, HOLDS_NAMED_SCHEMAS },
	[KEY_PATTERN_PROPERTIES] = { "patternProperties", SINCE(4), VOCABULARY_APPLICATOR,
				     TYPE_OBJECT, TYPE_OBJECT, HOLDS_NAMED_SCHEMAS },
	[KEY_ADDITIONAL_PROPERTIES] = { "additionalProperties", SINCE(4), VOCABULARY_APPLICATOR,
					TYPE_SCHEMA, TYPE_OBJECT, HOLDS_SCHEMAS },
	[KEY_PROPERTY_NAMES] = { "propertyNames", SINCE(6), VOCABULARY_APPLICATOR, TYPE_SCHEMA,
				 TYPE_OBJECT, HOLDS_SCHEMAS },
	[KEY_DEPENDENT_REQUIRED] = { "dependentRequired", SINCE(2019_09), VOCABULARY_VALIDATION,
				     TYPE_OBJECT, TYPE_OBJECT },
	[KEY_DEPENDENT_SCHEMAS] = { "dependentSchemas", SINCE(2019_09), VOCABULARY_APPLICATOR,
				    TYPE_OBJECT, TYPE_OBJECT, HOLDS_NAMED_SCHEMAS },
	[KEY_DEPENDENCIES] = { "dependencies", SINCE(4), VOCABULARY_APPLICATOR, TYPE_OBJECT,
			       TYPE_OBJECT, HOLDS_NAMED_SCHEMAS },
	[KEY_REF] = { "$ref", SINCE(4), VOCABULARY_CORE, TYPE_STRING, TYPE_ANY },
	[KEY_DYNAMIC_REF] = { "$dynamicRef", SINCE(2020_12), VOCABULARY_CORE, TYPE_STRING,
			      TYPE_ANY },
	[KEY_RECURSIVE_REF] = { "$recursiveRef", DRAFT_2019_09, DRAFT_2019_09, VOCABULARY_CORE,
				TYPE_STRING, TYPE_ANY },
	[KEY_ALL_OF] = { "allOf", SINCE(4), VOCABULARY_APPLICATOR, TYPE_ARRAY, TYPE_ANY,
			 HOLDS_SCHEMAS },
	[KEY_ANY_OF] = { "anyOf", SINCE(4), VOCABULARY_APPLICATOR, TYPE_ARRAY, TYPE_ANY,
			 HOLDS_SCHEMAS },
	[KEY_ONE_OF] = { "oneOf", SINCE(4), VOCABULARY_APPLICATOR, TYPE_ARRAY, TYPE_ANY,
			 HOLDS_SCHEMAS },
	[KEY_NOT] = { "not", SINCE(4), VOCABULARY_APPLICATOR, TYPE_SCHEMA, TYPE_ANY,
		      HOLDS_SCHEMAS },
	[KEY_IF] = { "if", SINCE(7), VOCABULARY_APPLICATOR, TYPE_SCHEMA, TYPE_ANY, HOLDS_SCHEMAS },
	[KEY_THEN] = { "then", SINCE(7), VOCABULARY_APPLICATOR, TYPE_SCHEMA, TYPE_ANY,
		       HOLDS_SCHEMAS },
	[KEY_ELSE] = { "else", SINCE(7), VOCABULARY_APPLICATOR, TYPE_SCHEMA, TYPE_ANY,
		       HOLDS_SCHEMAS },
	[KEY_UNEVALUATED_ITEMS] = { "unevaluatedItems", SINCE(2019_09), VOCABULARY_UNEVALUATED,
				    TYPE_SCHEMA, TYPE_ARRAY, HOLDS_SCHEMAS },
	[KEY_UNEVALUATED_PROPERTIES] = { "unevaluatedProperties", SINCE(2019_09),
					 VOCABULARY_UNEVALUATED, TYPE_SCHEMA, TYPE_OBJECT,
					 HOLDS_SCHEMAS },
	[KEY_DEFS] = { "$defs", SINCE(4), VOCABULARY_CORE, TYPE_ANY, TYPE_ANY,
		       HOLDS_NAMED_SCHEMAS },
	[KEY_DEFINITIONS] = { "definitions", SINCE(4), VOCABULARY_CORE, TYPE_ANY, TYPE_ANY,
			      HOLDS_NAMED_SCHEMAS },
	[KEY_CONTENT_SCHEMA] = { "contentSchema", SINCE(2019_09), VOCABULARY_CORE, TYPE_ANY,
				 TYPE_ANY, HOLDS_SCHEMAS },
	[KEY_ANCHOR] = { "$anchor", SINCE(2019_09), VOCABULARY_CORE, TYPE_STRING, TYPE_ANY },
	[KEY_DYNAMIC_ANCHOR] = { "$dynamicAnchor", SINCE(2020_12), VOCABULARY_CORE, TYPE_STRING,
				 TYPE_ANY },
	[KEY_RECURSIVE_ANCHOR] = { "$recursiveAnchor", DRAFT_2019_09, DRAFT_2019_09,
				   VOCABULARY_CORE, TYPE_BOOLEAN, TYPE_ANY },
};

EMBED(draft_4, "lib/schema/meta/draft-04.json");
EMBED(draft_6, "lib/schema/meta/draft-06.json");
EMBED(draft_7, "lib/schema/meta/draft-07.json");
EMBED(applicator_2019, "lib/schema/meta/2019-09/applicator.json");
EMBED(content_2019, "lib/schema/meta/2019-09/content.json");
EMBED(core_2019, "lib/schema/meta/2019-09/core.json");
EMBED(format_2019, "lib/schema/meta/2019-09/format.json");
EMBED(meta_data_2019, "lib/schema/meta/2019-09/meta-data.json");
EMBED(schema_2019, "lib/schema/meta/2019-09/schema.json");
EMBED(validation_2019, "lib/schema/meta/2019-09/validation.json");
EMBED(applicator_2020, "lib/schema/meta/2020-12/applicator.json");
EMBED(content_2020, "lib/schema/meta/2020-12/content.json");
EMBED(core_2020, "lib/schema/meta/2020-12/core.json");
EMBED(format_annotation_2020, "lib/schema/meta/2020-12/format-annotation.json");
EMBED(format_assertion_2020, "lib/schema/meta/2020-12/format-assertion.json");
EMBED(meta_data_2020, "lib/schema/meta/2020-12/meta-data.json");
EMBED(schema_2020, "lib/schema/meta/2020-12/schema.json");
EMBED(unevaluated_2020, "lib/schema/meta/2020-12/unevaluated.json");
EMBED(validation_2020, "lib/schema/meta/2020-12/validation.json");

static const struct {
	const char *path, *text;
} metaschemas[] = {
	{ "draft-04/schema", draft_4 },
	{ "draft-06/schema", draft_6 },
	{ "draft-07/schema", draft_7 },
	{ "draft/2019-09/meta/applicator", applicator_2019 },
	{ "draft/2019-09/meta/content", content_2019 },
	{ "draft/2019-09/meta/core", core_2019 },
	{ "draft/2019-09/meta/format", format_2019 },
	{ "draft/2019-09/meta/meta-data", meta_data_2019 },
	{ "draft/2019-09/schema", schema_2019 },
	{ "draft/2019-09/meta/validation", validation_2019 },
	{ "draft/2020-12/meta/applicator", applicator_2020 },
	{ "draft/2020-12/meta/content", content_2020 },
	{ "draft/2020-12/meta/core", core_2020 },
	{ "draft/2020-12/meta/format-annotation", format_annotation_2020 },
	{ "draft/2020-12/meta/format-assertion", format_assertion_2020 },
	{ "draft/2020-12/meta/meta-data", meta_data_2020 },
	{ "draft/2020-12/schema", schema_2020 },
	{ "draft/2020-12/meta/unevaluated", unevaluated_2020 },
	{ "draft/2020-12/meta/validation", validation_2020 },
};

static const char *const draft_uris[] = {
	[DRAFT_2020_12] = "https://json-schema.org/draft/2020-12/schema",
	[DRAFT_2019_09] = "https://json-schema.org/draft/2019-09/schema",
	[DRAFT_7] = "http://json-schema.org/draft-07/schema#",
	[DRAFT_6] = "http://json-schema.org/draft-06/schema#",
	[DRAFT_4] = "http://json-schema.org/draft-04/schema#",
};

static const struct {
	const char *path;
	unsigned vocabularies;
} known_vocabularies[] = {
	{ "draft/2020-12/vocab/core", VOCABULARY_CORE },
	{ "draft/2020-12/vocab/applicator", VOCABULARY_APPLICATOR },
	{ "draft/2020-12/vocab/unevaluated", VOCABULARY_UNEVALUATED },
	{ "draft/2020-12/vocab/validation", VOCABULARY_VALIDATION },
	{ "draft/2020-12/vocab/format-assertion", VOCABULARY_FORMAT_ASSERTION },
	{ "draft/2020-12/vocab/format-annotation" },
	{ "draft/2020-12/vocab/meta-data" },
	{ "draft/2020-12/vocab/content" },
	{ "draft/2019-09/vocab/core", VOCABULARY_CORE },
	{ "draft/2019-09/vocab/applicator", VOCABULARY_APPLICATOR | VOCABULARY_UNEVALUATED },
	{ "draft/2019-09/vocab/validation", VOCABULARY_VALIDATION },
	{ "draft/2019-09/vocab/format", VOCABULARY_FORMAT_ASSERTION },
	{ "draft/2019-09/vocab/meta-data" },
	{ "draft/2019-09/vocab/content" },
};

enum keyword dialect_keyword(const struct dialect *dialect, const char *name)
{
	for (enum keyword keyword = 0; keyword < KEY_UNKNOWN; keyword++) {
		const struct keyword_spec *spec = &keyword_specs[keyword];

		if (spec->name[0] != name[0] || strcmp(spec->name, name) != 0)
			continue;
		/* The drafts are numbered from the newest. */
		if (dialect->draft <= spec->since && dialect->draft >= spec->until &&
		    dialect->vocabularies & spec->vocabulary)
			return keyword;
		break;
	}
	return KEY_UNKNOWN;
}

/* What follows the official host, whichever scheme was written; else NULL. */
static const char *official_path(const char *uri)
{
	return text_after(uri, "http://json-schema.org/") ?:
		       text_after(uri, "https://json-schema.org/");
}

const char *draft_uri(enum schema_draft draft)
{
	return draft_uris[draft];
}

bool draft_by_uri(const char *uri, enum schema_draft *draft)
{
	const char *path = official_path(uri);

	if (!path)
		return false;
	AUTO_FREE char *bare = xstrndup(path, strcspn(path, "#"));

	for (size_t i = 0; i < COUNT_OF(draft_uris); i++) {
		const char *rest = text_after(official_path(draft_uris[i]), bare);

		if (text_equal(rest, "") || text_equal(rest, "#")) {
			*draft = (enum schema_draft)i;
			return true;
		}
	}
	/* An old way to name no draft in particular. */
	return text_equal(bare, "schema");
}

const char *dialect_official_metaschema(const char *uri)
{
	for (size_t i = 0; i < COUNT_OF(metaschemas); i++)
		if (text_equal(official_path(uri), metaschemas[i].path))
			return metaschemas[i].text;
	return NULL;
}

int dialect_read_vocabularies(struct dialect *dialect, const cJSON *list, struct error *why)
{
	dialect->vocabularies = VOCABULARY_CORE;
	dialect->vocabulary_list = list;
	JSON_EACH(entry, list) {
		const char *path = official_path(entry->string);
		size_t i = 0;

		while (i < COUNT_OF(known_vocabularies) &&
		       !text_equal(path, known_vocabularies[i].path))
			i++;
		if (i == COUNT_OF(known_vocabularies)) {
			if (cJSON_IsTrue(entry))
				return error_set(
					why, FAULT_BAD_SCHEMA,
					"the metaschema requires the unknown vocabulary %s",
					entry->string);
			continue;
		}
		dialect->draft = text_after(path, "draft/2019-09/") ? DRAFT_2019_09 : DRAFT_2020_12;
		/* In 2019-09, formats are asserted only where their vocabulary is required. */
		if (cJSON_IsTrue(entry) || !text_equal(path, "draft/2019-09/vocab/format"))
			dialect->vocabularies |= known_vocabularies[i].vocabularies;
	}
	return 0;
}
