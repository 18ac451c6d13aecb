/* The documents that make up a schema, and the names by which references find their parts. */
#pragma once

#include "base/table.h"
#include "schema/dialect.h"

/* The base of a document that came from no file. */
#define URI_OF_MEMORY "memory:///"

struct document {
	const cJSON *json;
	cJSON *owned;
	char *uri;  /* where it was found */
	char *name; /* for messages; NULL if it came from memory */
	char *text; /* of a file, to find lines in */
	bool is_official;
	struct resource *resource; /* NULL for one that serves only as a metaschema */
};

/* A document, or a subschema with an identifier of its own. */
struct resource {
	char *uri;
	size_t number;
	struct document *document;
	struct schema_place *root;
	struct dialect dialect;
	struct table anchors;	      /* name to place */
	struct table dynamic_anchors; /* the same; `$recursiveAnchor` has the name "" */
	struct strings dynamic_names;
	bool is_ambiguous; /* another in its document has the same URI */
};

/* Where a subschema is. */
struct schema_place {
	const cJSON *json;
	struct resource *resource;
	const struct schema_place *parent;
	const cJSON *keyword; /* of the parent: this subschema, or the container of it */
	size_t index;	      /* in that container */
	char *pointer; /* from the parent, in place of those two, if only a reference leads here */
	struct node *nodes; /* what it was compiled to */
};

struct registry {
	enum schema_draft default_draft;
	struct strings resolve;
	bool reads_files;    /* any, and not only those under `resolve` */
	bool is_closed;	     /* no more documents are fetched */
	bool is_broken;	     /* a document could not be added, and may be there in part */
	bool needs_location; /* some reference depends on where a file is */

	struct document **documents;
	struct resource **resources;
	struct schema_place **places;
	size_t document_count, resource_count, place_count;
	struct table resource_by_uri, place_by_json, members_by_json;
	struct member_index **indexes;
	size_t index_count;
};

void registry_release(struct registry *registry);

/* Every failure is FAULT_BAD_SCHEMA, or an interruption. */

/* These make a document that the registry owns, but do not look inside it. */
struct document *document_from_json(struct registry *registry, const cJSON *json, const char *uri);
struct document *document_from_file(struct registry *registry, const char *path, struct error *why);
/* An official metaschema or a local file. `from` is what refers to it, or NULL. */
struct document *document_fetch(struct registry *registry, const char *uri,
				const struct resource *from, struct error *why);

/* Records a document's subschemas and names, and gives its root. Without `$schema` it has the
 * dialect of `from`, or if that is NULL the default one. */
struct schema_place *registry_add(struct registry *registry, struct document *document,
				  const struct resource *from, struct error *why);
/* The subschema that a reference names. Fetches and adds the document if need be. */
struct schema_place *registry_resolve(struct registry *registry, const struct resource *from,
				      const char *reference, struct error *why);
/* NULL if the value is not known as a subschema. */
struct schema_place *registry_place(const struct registry *registry, const cJSON *json);

/* Appends the JSON Pointer to a place from one above it; NULL stands for the document's root. */
void place_append_pointer(struct buf *out, const struct schema_place *place,
			  const struct schema_place *from);
/* Puts "FILE:LINE: POINTER: " before an error about a value of a document. Returns -1. */
int document_locate_error(const struct document *document, const cJSON *value, struct error *why);
