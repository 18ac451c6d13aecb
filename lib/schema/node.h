/*
 * A compiled schema: a graph of nodes, each a set of types and a list of rules.
 *
 * A subschema is compiled once for each dynamic scope that reaches it, so every reference is a
 * plain edge, and a verdict depends on nothing but the node and the value.
 */
#pragma once

#include "schema/format.h"
#include "schema/number.h"
#include "schema/pattern.h"
#include "schema/registry.h"

/* With the fields that each uses. */
enum rule_kind {
	RULE_CONST,
	RULE_ENUM,     /* names: its strings; numbers: by instance_number_key */
	RULE_MINIMUM,  /* number, is_exclusive */
	RULE_MAXIMUM,  /* the same */
	RULE_MULTIPLE, /* number */
	RULE_SIZE,     /* least, most */
	RULE_PATTERN,  /* pattern */
	RULE_FORMAT,   /* format */
	RULE_ITEMS,    /* nodes: for the first items; node: for the rest */
	RULE_CONTAINS, /* node, least, most */
	RULE_UNIQUE,
	RULE_REQUIRED,	  /* names */
	RULE_PROPERTIES,  /* names: to nodes; patterns and nodes, in pairs; node: for the rest */
	RULE_NAMES,	  /* node */
	RULE_DEPENDENT,	  /* names: to nodes, which are in `nodes` too */
	RULE_REFERENCE,	  /* nodes: one */
	RULE_ALL,	  /* nodes */
	RULE_ANY,	  /* nodes */
	RULE_ONE,	  /* nodes */
	RULE_NOT,	  /* nodes: one */
	RULE_IF,	  /* nodes: if, then and else, of which the last two may be NULL */
	RULE_UNEVALUATED, /* node */
};

struct rule {
	enum rule_kind kind;
	unsigned applies_to;
	const cJSON *keyword; /* as written: its name and its value */
	struct packed *value; /* see rule_value */
	struct node *node, **nodes;
	size_t count; /* of nodes */
	struct table names;
	union {
		struct {
			struct number number;
			bool is_exclusive;
		};
		struct {
			size_t least, most;
		};
		struct schema_pattern *pattern, **patterns;
		struct format *format;
		struct table numbers;
	};
};

/* Says that a walk over the graph has been to a node with some value. */
struct visit {
	uint64_t walk;
	const struct packed *value;
};

struct node {
	unsigned types;
	bool is_shared; /* more than one edge leads here */
	struct rule *rules;
	size_t rule_count;

	struct schema_place *place;
	struct scope *scope;
	struct node *next; /* of the same place */

	struct visit marked, explained, measured;
	int64_t distance; /* found when it was last measured */
	enum { LOOP_UNSEEN, LOOP_OPEN, LOOP_CLEAR } loop_state;
};

struct schema {
	struct registry registry;
	bool assert_format, locate_keywords;
	bool is_dynamic; /* some reference depends on the dynamic scope */

	struct node *root, **nodes;
	struct scope **scopes;
	struct schema_pattern **patterns;
	size_t node_count, scope_count, pattern_count;
	struct table pattern_by_source;
	struct formats formats;

	struct memo *memo;
	uint64_t walks;
};

/* Whether the rule's `nodes` apply to the value itself, and not to what is inside it. */
static inline bool rule_is_in_place(const struct rule *rule)
{
	return rule->kind >= RULE_DEPENDENT && rule->kind <= RULE_IF;
}

/* compile.c */

/* Makes schema->root and all that it reaches. */
int compile_graph(struct schema *schema, struct schema_place *root, struct error *why);
void compile_release(struct schema *schema);
/* A node with no rules yet, which takes every value. */
struct node *compile_blank_node(struct schema *schema, const struct node *beside);
/* The node for a place as reached from another node. Its rules are added later. */
struct node *compile_node(struct schema *schema, const struct node *from,
			  struct schema_place *place, struct error *why);
/* The node that a `$ref`, `$dynamicRef` or `$recursiveRef` leads to. */
struct node *compile_reference(struct schema *schema, const struct node *from, enum keyword keyword,
			       const char *reference, struct error *why);

/* rules.c */

int rules_compile(struct schema *schema, struct node *node, struct error *why);
/* The value of the rule's keyword. It is packed at the first call, since few are ever needed. */
const struct packed *rule_value(const struct rule *rule);
void rules_release(struct node *node);
