/* The regular expressions of ECMA-262, matched by PCRE2 within a limit. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct schema_pattern;

/* Both take a string from a JSON tree, and fail with FAULT_BAD_SCHEMA. */

/* Also takes, with the meaning that PCRE2 gives it, syntax that ECMA-262 lacks, such as (?i). */
struct schema_pattern *pattern_compile(const char *source, struct error *why);
/* Whether the text is a regular expression by ECMA-262 alone. */
bool pattern_is_valid(const char *source);

void pattern_free(struct schema_pattern *pattern);
const char *pattern_source(const struct schema_pattern *pattern);

/* The steps that the searches in one document may take, beyond what each earns by its length. */
#define PATTERN_CREDIT 20000000

/* 1 if it matches anywhere in a string from a JSON tree, 0 if not, or -1 if the credit runs out. */
int pattern_search(struct schema_pattern *pattern, const char *string, size_t *credit);
