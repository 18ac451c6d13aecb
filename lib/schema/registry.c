#include "schema/registry.h"

#include <stdlib.h>

#include "base/text.h"
#include "schema/uri.h"

#define URI_MAX 4096
#define METASCHEMA_CHAIN_MAX 8

/* A container's members, so that each of many references into it is found at once. */
struct member_index {
	struct table by_name;
	const cJSON **items;
	size_t count;
};

/* One pass over a document, or over a part of it that only a reference marks as a schema. */
struct schema_scan {
	struct registry *registry;
	struct document *document;
	bool takes_names;
	struct error *why;
};

void registry_release(struct registry *registry)
{
	for (size_t i = 0; i < registry->place_count; i++) {
		free(registry->places[i]->pointer);
		free(registry->places[i]);
	}
	for (size_t i = 0; i < registry->resource_count; i++) {
		struct resource *resource = registry->resources[i];

		table_release(&resource->anchors);
		table_release(&resource->dynamic_anchors);
		strings_release(&resource->dynamic_names);
		free(resource->uri);
		free(resource);
	}
	for (size_t i = 0; i < registry->document_count; i++) {
		struct document *document = registry->documents[i];

		cJSON_Delete(document->owned);
		free(document->uri);
		free(document->name);
		free(document->text);
		free(document);
	}
	for (size_t i = 0; i < registry->index_count; i++) {
		table_release(&registry->indexes[i]->by_name);
		free(registry->indexes[i]->items);
		free(registry->indexes[i]);
	}
	free(registry->places);
	free(registry->resources);
	free(registry->documents);
	free(registry->indexes);
	table_release(&registry->resource_by_uri);
	table_release(&registry->place_by_json);
	table_release(&registry->members_by_json);
	strings_release(&registry->resolve);
}

struct schema_place *registry_place(const struct registry *registry, const cJSON *json)
{
	return table_get_at(&registry->place_by_json, json);
}

void place_append_pointer(struct buf *out, const struct schema_place *place,
			  const struct schema_place *from)
{
	if (place == from || !place->parent)
		return;
	place_append_pointer(out, place->parent, from);
	if (place->pointer) {
		buf_puts(out, place->pointer);
		return;
	}
	pointer_append(out, place->keyword->string);
	if (cJSON_IsArray(place->keyword))
		buf_printf(out, "/%zu", place->index);
	else if (place->keyword != place->json)
		pointer_append(out, place->json->string);
}

/* A bundle carries its metaschemas among its definitions, each under its URI. */
static struct document *find_metaschema(const struct schema_scan *scan, const char *uri,
					const struct resource *from)
{
	struct registry *registry = scan->registry;
	const cJSON *root = scan->document->json;
	const cJSON *bundled = json_get(json_get(root, "$defs"), uri) ?:
				       json_get(json_get(root, "definitions"), uri);

	for (size_t i = 0; i < registry->document_count; i++)
		if (text_equal(registry->documents[i]->uri, uri))
			return registry->documents[i];
	if (json_member_is(root, "$id", uri))
		return document_from_json(registry, root, uri);
	if (bundled)
		return document_from_json(registry, bundled, uri);
	return document_fetch(registry, uri, from, scan->why);
}

/* Follows `$schema` as far as a draft's metaschema, or one that lists its vocabularies. */
static int read_dialect(const struct schema_scan *scan, const char *name,
			const struct resource *from, struct dialect *dialect)
{
	const char *base = scan->document->uri;

	*dialect = (struct dialect){ scan->registry->default_draft, VOCABULARY_USUAL };
	for (int i = 0; i < METASCHEMA_CHAIN_MAX && name && !draft_by_uri(name, &dialect->draft);
	     i++) {
		AUTO_FREE char *uri = uri_resolve(base, name);
		const struct document *metaschema = find_metaschema(scan, uri, from);

		if (!metaschema)
			return error_prefix(scan->why, "not draft 4, 6, 7, 2019-09 or 2020-12");
		const cJSON *vocabularies = json_get(metaschema->json, "$vocabulary");

		scan->registry->needs_location = true;
		dialect->metaschema = dialect->metaschema ?: metaschema;
		if (cJSON_IsObject(vocabularies))
			return dialect_read_vocabularies(dialect, vocabularies, scan->why);
		name = json_get_string(metaschema->json, "$schema");
		base = metaschema->uri;
	}
	return 0;
}

static void name_resource(struct registry *registry, const char *uri, struct resource *resource)
{
	struct resource *earlier = table_get(&registry->resource_by_uri, uri);

	if (!earlier)
		table_put(&registry->resource_by_uri, uri, resource);
	else if (earlier != resource && earlier->document == resource->document &&
		 !instance_equal(earlier->root->json, resource->root->json))
		earlier->is_ambiguous = true;
}

static int open_resource(const struct schema_scan *scan, struct schema_place *place, const char *id,
			 struct dialect dialect)
{
	struct registry *registry = scan->registry;
	struct resource *resource = xcalloc(1, sizeof *resource);

	*resource = (struct resource){
		.uri = uri_resolve(place->parent ? place->resource->uri : scan->document->uri, id),
		.number = registry->resource_count,
		.document = scan->document,
		.root = place,
		.dialect = dialect,
	};
	*PUSH(registry->resources, registry->resource_count) = place->resource = resource;
	if (strlen(resource->uri) > URI_MAX) {
		error_set(scan->why, FAULT_BAD_SCHEMA,
			  "the identifier is longer than the limit of %d bytes", URI_MAX);
		return document_locate_error(scan->document, place->json, scan->why);
	}
	name_resource(registry, resource->uri, resource);
	if (!place->parent) {
		scan->document->resource = resource;
		name_resource(registry, scan->document->uri, resource);
	}
	return 0;
}

static void add_anchor(struct table *anchors, const char *name, const struct schema_place *place)
{
	if (name && !table_get(anchors, name))
		table_put(anchors, name, place);
}

/* Reads `$schema` and the identifier. At a root, place->resource is still that of the referrer. */
static int identify(const struct schema_scan *scan, struct schema_place *place)
{
	const cJSON *json = place->json, *declared = json_get(json, "$schema");
	struct dialect dialect = { scan->registry->default_draft, VOCABULARY_USUAL };

	if (place->resource)
		dialect = place->resource->dialect;
	if (json_string(declared) &&
	    (!place->parent || json_get(json, "$id") || json_get(json, "id")) &&
	    read_dialect(scan, declared->valuestring, place->resource, &dialect) < 0)
		return document_locate_error(scan->document, declared, scan->why);

	const char *id = json_get_string(json, draft_id_keyword(dialect.draft));
	bool is_legacy = draft_is_legacy(dialect.draft);

	if (id && is_legacy && !declared && json_get(json, "$ref"))
		id = NULL;
	if ((!place->parent || (id && *id && *id != '#')) &&
	    open_resource(scan, place, id ?: "", dialect) < 0)
		return -1;
	if (id && is_legacy && strchr(id, '#'))
		add_anchor(&place->resource->anchors, strchr(id, '#') + 1, place);
	return 0;
}

static void take_anchor(struct schema_place *place, enum keyword keyword, const cJSON *value)
{
	struct resource *resource = place->resource;
	const char *name = json_string(value);

	if (keyword == KEY_ANCHOR || keyword == KEY_DYNAMIC_ANCHOR)
		add_anchor(&resource->anchors, name, place);
	if (keyword == KEY_RECURSIVE_ANCHOR)
		name = cJSON_IsTrue(value) && place == resource->root ? "" : NULL;
	if (name && (keyword == KEY_DYNAMIC_ANCHOR || keyword == KEY_RECURSIVE_ANCHOR)) {
		add_anchor(&resource->dynamic_anchors, name, place);
		strings_add(&resource->dynamic_names, name);
	}
}

static int scan_schema(const struct schema_scan *scan, struct schema_place where);

static int scan_keyword(const struct schema_scan *scan, struct schema_place *place,
			const cJSON *member)
{
	enum keyword keyword = dialect_keyword(&place->resource->dialect, member->string);
	enum holds holds = keyword == KEY_UNKNOWN ? HOLDS_DATA : keyword_specs[keyword].holds;
	struct schema_place inner = { member, place->resource, place, member };

	if (holds == HOLDS_DATA) {
		if (scan->takes_names)
			take_anchor(place, keyword, member);
		return 0;
	}
	if (holds == HOLDS_SCHEMAS && !cJSON_IsArray(member))
		return scan_schema(scan, inner);
	for (inner.json = member->child; inner.json; inner.json = inner.json->next, inner.index++)
		if (scan_schema(scan, inner) < 0)
			return -1;
	return 0;
}

static int scan_schema(const struct schema_scan *scan, struct schema_place where)
{
	struct registry *registry = scan->registry;

	if (!(instance_type_of_tree(where.json) & TYPE_SCHEMA) ||
	    registry_place(registry, where.json))
		return 0;
	struct schema_place *place = xmalloc(sizeof *place);

	*place = where;
	*PUSH(registry->places, registry->place_count) = place;
	table_put_at(&registry->place_by_json, place->json, place);
	if (scan->takes_names && identify(scan, place) < 0)
		return -1;
	JSON_EACH(member, place->json)
		if (scan_keyword(scan, place, member) < 0)
			return -1;
	return 0;
}

struct schema_place *registry_add(struct registry *registry, struct document *document,
				  const struct resource *from, struct error *why)
{
	struct schema_scan scan = { registry, document, .takes_names = true, why };

	if (!(instance_type_of_tree(document->json) & TYPE_SCHEMA)) {
		error_set(why, FAULT_BAD_SCHEMA, "expected a schema: an object, true or false");
		document_locate_error(document, document->json, why);
		return NULL;
	}
	if (scan_schema(&scan, (struct schema_place){ document->json, (struct resource *)from }) <
	    0) {
		registry->is_broken = true;
		return NULL;
	}
	return document->resource->root;
}

static const struct member_index *index_of(struct registry *registry, const cJSON *container)
{
	struct member_index *index = table_get_at(&registry->members_by_json, container);

	if (index)
		return index;
	*PUSH(registry->indexes, registry->index_count) = index = xcalloc(1, sizeof *index);
	table_put_at(&registry->members_by_json, container, index);
	JSON_EACH(member, container) {
		if (cJSON_IsObject(container))
			table_put(&index->by_name, member->string, member);
		else
			*PUSH(index->items, index->count) = member;
	}
	return index;
}

static const cJSON *member_at(struct registry *registry, const cJSON *container, const char *name)
{
	const struct member_index *index = index_of(registry, container);

	if (cJSON_IsObject(container))
		return table_get(&index->by_name, name);
	size_t position = strtoul(name, NULL, 10);
	bool is_number = *name && !name[strspn(name, "0123456789")] && (*name != '0' || !name[1]);

	return is_number && position < index->count ? index->items[position] : NULL;
}

static struct schema_place *follow_pointer(struct registry *registry, struct schema_place *place,
					   const char *pointer, struct error *why)
{
	AUTO_BUF struct buf name = { 0 };
	const cJSON *json = place->json;
	const char *rest = pointer;

	while (json && *pointer) {
		pointer_next(&pointer, &name);
		json = member_at(registry, json, buf_text(&name));
		if (json && registry_place(registry, json)) {
			place = registry_place(registry, json);
			rest = pointer;
		}
	}
	if (!json || !*rest)
		return json ? place : NULL;

	/* The target lies under a keyword that we do not know, where identifiers mean nothing. */
	struct schema_scan scan = { registry, place->resource->document, .why = why };

	scan_schema(&scan, (struct schema_place){ json, place->resource, place });
	place = registry_place(registry, json);
	if (place)
		place->pointer = xstrdup(rest);
	return place;
}

static const struct resource *find_resource(struct registry *registry, const struct resource *from,
					    const char *reference, struct error *why)
{
	if (!*reference || *reference == '#')
		return from;
	AUTO_FREE char *uri = uri_resolve(from->uri, reference);
	const struct resource *resource = table_get(&registry->resource_by_uri, uri);

	if (!resource) {
		struct document *document = document_fetch(registry, uri, from, why);

		if (!document || !registry_add(registry, document, from, why))
			return NULL;
		resource = document->resource;
	}
	if (resource->is_ambiguous) {
		error_set(why, FAULT_BAD_SCHEMA, "two different schemas have the identifier %s",
			  reference);
		return NULL;
	}
	if (!resource->document->is_official &&
	    (resource->document != from->document || text_after(uri, "file:")))
		registry->needs_location = true;
	return resource;
}

struct schema_place *registry_resolve(struct registry *registry, const struct resource *from,
				      const char *reference, struct error *why)
{
	const struct resource *resource = find_resource(registry, from, reference, why);

	if (!resource)
		return NULL;
	AUTO_FREE char *fragment = uri_fragment(reference);
	struct schema_place *place =
		*fragment && *fragment != '/' ?
			table_get(&resource->anchors, fragment) :
			follow_pointer(registry, resource->root, fragment, why);

	if (!place)
		error_set(why, FAULT_BAD_SCHEMA, "there is no schema at \"%s\"", reference);
	return place;
}
