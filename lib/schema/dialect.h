/* What differs between drafts: keywords, vocabularies and metaschemas. */
#pragma once

#include "schema/instance.h"
#include "schema/schema.h"

enum vocabulary {
	VOCABULARY_CORE = 1 << 0,
	VOCABULARY_APPLICATOR = 1 << 1,
	VOCABULARY_UNEVALUATED = 1 << 2,
	VOCABULARY_VALIDATION = 1 << 3,
	VOCABULARY_FORMAT_ASSERTION = 1 << 4,

	VOCABULARY_USUAL = VOCABULARY_FORMAT_ASSERTION - 1,
};

struct dialect {
	enum schema_draft draft;
	unsigned vocabularies;
	const struct document *metaschema; /* NULL for the draft's own */
	const cJSON *vocabulary_list;	   /* its `$vocabulary`, or NULL */
};

static inline bool dialect_equal(const struct dialect *a, const struct dialect *b)
{
	return a->draft == b->draft && a->metaschema == b->metaschema;
}

/* Those that affect a verdict or hold subschemas, in the order in which they are checked. */
/* clang-format off */
enum keyword {
	KEY_TYPE, KEY_CONST, KEY_ENUM,
	KEY_MINIMUM, KEY_EXCLUSIVE_MINIMUM, KEY_MAXIMUM, KEY_EXCLUSIVE_MAXIMUM, KEY_MULTIPLE_OF,
	KEY_MIN_LENGTH, KEY_MAX_LENGTH, KEY_PATTERN, KEY_FORMAT,
	KEY_MIN_ITEMS, KEY_MAX_ITEMS, KEY_PREFIX_ITEMS, KEY_ITEMS, KEY_ADDITIONAL_ITEMS,
	KEY_CONTAINS, KEY_MIN_CONTAINS, KEY_MAX_CONTAINS, KEY_UNIQUE_ITEMS,
	KEY_REQUIRED, KEY_MIN_PROPERTIES, KEY_MAX_PROPERTIES,
	KEY_PROPERTIES, KEY_PATTERN_PROPERTIES, KEY_ADDITIONAL_PROPERTIES, KEY_PROPERTY_NAMES,
	KEY_DEPENDENT_REQUIRED, KEY_DEPENDENT_SCHEMAS, KEY_DEPENDENCIES,
	KEY_REF, KEY_DYNAMIC_REF, KEY_RECURSIVE_REF,
	KEY_ALL_OF, KEY_ANY_OF, KEY_ONE_OF, KEY_NOT, KEY_IF, KEY_THEN, KEY_ELSE,
	KEY_UNEVALUATED_ITEMS, KEY_UNEVALUATED_PROPERTIES,
	KEY_DEFS, KEY_DEFINITIONS, KEY_CONTENT_SCHEMA,
	KEY_ANCHOR, KEY_DYNAMIC_ANCHOR, KEY_RECURSIVE_ANCHOR,
	KEY_UNKNOWN,
};
/* clang-format on */

enum holds { HOLDS_DATA, HOLDS_SCHEMAS /* one, or an array */, HOLDS_NAMED_SCHEMAS };

struct keyword_spec {
	const char *name;
	enum schema_draft since, until;
	enum vocabulary vocabulary;
	unsigned takes;	     /* the types of its own value */
	unsigned applies_to; /* the types that it constrains */
	enum holds holds;
};

extern const struct keyword_spec keyword_specs[KEY_UNKNOWN];

enum keyword dialect_keyword(const struct dialect *dialect, const char *name);

/* Draft 7 and earlier: `$ref` hides its siblings, and an identifier may be an anchor. */
static inline bool draft_is_legacy(enum schema_draft draft)
{
	return draft >= DRAFT_7;
}

static inline const char *draft_id_keyword(enum schema_draft draft)
{
	return draft == DRAFT_4 ? "id" : "$id";
}

/* As `$schema` has it. */
const char *draft_uri(enum schema_draft draft);
/* False, and *draft is left alone, unless the URI is that of a draft's metaschema. */
bool draft_by_uri(const char *uri, enum schema_draft *draft);
/* The text of an official metaschema, or NULL. */
const char *dialect_official_metaschema(const char *uri);

/* Takes a metaschema's `$vocabulary`. Fails if it requires one that we do not know. */
int dialect_read_vocabularies(struct dialect *dialect, const cJSON *list, struct error *why);
