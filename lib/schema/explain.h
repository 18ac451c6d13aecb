/* Why a value is invalid, in words for people and for models. */
#pragma once

#include "schema/validate.h"

/* explain.c */

/* Lists the faults of a value that the schema has rejected: always at least one. */
void explain_faults(struct schema *schema, const struct packed *value,
		    struct schema_faults *faults);

/* nearest.c: what the author of a value that fits no branch of an anyOf or a oneOf meant. */

struct node *nearest_branch(struct validator *validator, const struct rule *rule,
			    const struct packed *value);

/* What several subschemas take between them: these values, and any value of these types. */
struct choices {
	const struct packed **values;
	size_t count;
	unsigned types;
};

/* Adds the values of a `const` or an `enum`. */
void choices_add(struct choices *choices, const struct rule *rule);

/* Whether every branch rejects the value by its type or by a list of values, or else every branch
 * rejects one of its members so. Gives that value or member, and fills in `choices`, whose `values`
 * the caller frees in any case; otherwise NULL. */
const struct packed *nearest_choices(struct validator *validator, const struct rule *rule,
				     const struct packed *value, struct choices *choices);

/* wording.c */

/* As JSON, cut short if it is long. */
void wording_name(struct buf *out, const char *name);
/* "expected a string or null, found the number 3" */
void wording_not_among(struct buf *out, const struct choices *choices, const struct packed *value);
/* The same for a rule that failed and has no subschema to blame. */
void wording_failed(struct buf *out, struct validator *validator, const struct rule *rule,
		    const struct packed *value);
/* For a member that the rule's `false` subschema rejects. */
void wording_unexpected(struct buf *out, const struct node *node, const struct rule *rule,
			const struct packed *member);
