/* JSON Schema, drafts 4 to 2020-12: compile once, then validate. Nothing is fetched. */
#pragma once

#include "json/packed.h"

enum schema_draft { DRAFT_2020_12, DRAFT_2019_09, DRAFT_7, DRAFT_6, DRAFT_4 };
#define SCHEMA_DRAFT_NAMES "2020-12|2019-09|7|6|4"

/* NULL stands for all zero. */
struct schema_options {
	enum schema_draft draft; /* for a schema without $schema */
	struct strings resolve;	 /* URI-PREFIX=DIR */
	bool assert_format;
	bool trusted;	      /* one of ours: skip the check against its metaschema */
	bool locate_keywords; /* fill in the keyword locations of each fault */
};

struct schema;

#define AUTO_SCHEMA AUTO(schema_release)
void schema_release(struct schema **schema);

/* Both fail with FAULT_BAD_SCHEMA and the place. */

/* References may name files beside this one. */
struct schema *schema_load(const char *path, const struct schema_options *options,
			   struct error *why);
/* Borrows the document, which must outlive the result. Reads no file but through `resolve`. */
struct schema *schema_compile(const cJSON *document, const struct schema_options *options,
			      struct error *why);

/* Adds the path of each file that it was read from. */
void schema_list_files(const struct schema *schema, struct strings *paths);

/* One document that means the same without the files it refers to, and names no local path.
 * A schema that refers to none comes back as it is. The caller frees it. */
cJSON *schema_bundle(const struct schema *schema);

struct schema_fault {
	char *pointer; /* to the value at fault; "" for the whole */
	char *reason;  /* what was expected, and what was found */
	/* The value, borrowed from what was validated: a tree from schema_validate, and packed from
	 * schema_validate_packed. */
	const cJSON *value;
	const struct packed *packed;
	size_t line; /* of the packed value */
	/* With `locate_keywords`: the way to the keyword from the root, and its own URI. */
	char *keyword_path, *keyword_uri;
};

#define SCHEMA_FAULTS_MAX 1000

/* Starts as { 0 }. */
struct schema_faults {
	struct schema_fault *items;
	size_t count;
	bool cut_short; /* there may be more */
};

#define AUTO_FAULTS AUTO(schema_faults_release)
void schema_faults_release(struct schema_faults *faults);
/* The pointer, or "(root)" for the empty one. */
const char *schema_fault_place(const struct schema_fault *fault);
/* Appends "POINTER: reason" for each of the first few faults, joined by `separator`. */
void schema_faults_describe(struct buf *out, const struct schema_faults *faults,
			    const char *separator);

/* Returns 1 if the value is valid; 0 if not, with the reasons in `faults` unless that is NULL;
 * or -1 if a limit was reached before there was a verdict. Earlier faults are replaced. */
int schema_validate(struct schema *schema, const cJSON *value, struct schema_faults *faults,
		    struct error *why);

int schema_validate_packed(struct schema *schema, const struct packed *value,
			   struct schema_faults *faults, struct error *why);

/* Reads a model's answer, which may be inside a code fence, and validates it. Returns as
 * schema_validate; text that is not JSON is a fault like any other. The caller frees *value,
 * which is set only for a valid answer. */
int schema_read_answer(struct schema *schema, const char *answer, cJSON **value,
		       struct schema_faults *faults, struct error *why);
