/*
 * Copies the documents of a schema into the definitions of its root, and rewrites each reference.
 *
 * The usual bundle is flat: it has no identifiers, and each reference is a JSON Pointer from the
 * root, which is what models and providers read best. That cannot express a mix of dialects or a
 * dynamic scope; then each resource stays one, under a made-up name.
 */
#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "schema/node.h"
#include "schema/uri.h"

#define RESOURCE_URI "urn:agentpipe:schema:%zu"
#define DIALECT_URI "urn:agentpipe:dialect:%zu"

struct bundler {
	struct registry *registry;
	const struct document *main;
	const char *definitions; /* the keyword */
	bool is_flat;
	struct strings names;
	struct table name_by_document, names_taken;
};

static size_t document_number(const struct registry *registry, const struct document *document)
{
	size_t number = 0;

	while (registry->documents[number] != document)
		number++;
	return number;
}

static bool is_bundled(const struct document *document)
{
	return document->resource && !document->is_official;
}

/* After its file, as in "address" or "address-2". */
static void name_document(struct bundler *b, const struct document *document)
{
	const char *slash = strrchr(document->uri, '/'), *file = slash ? slash + 1 : "";
	AUTO_BUF struct buf name = { 0 };

	for (; isalnum((unsigned char)*file) || *file == '_' || *file == '-'; file++)
		buf_putc(&name, *file);
	if (name.length == 0)
		buf_puts(&name, "schema");
	size_t length = name.length;

	for (size_t number = 2; table_get(&b->names_taken, name.data); number++) {
		buf_truncate(&name, length);
		buf_printf(&name, "-%zu", number);
	}
	strings_add(&b->names, name.data);
	table_put(&b->names_taken, b->names.items[b->names.count - 1], document);
	table_put_at(&b->name_by_document, document, b->names.items[b->names.count - 1]);
}

/* NULL for a reference that leads nowhere, which can only be in a part that nothing uses. */
static cJSON *rewrite_reference(const struct bundler *b, const struct schema_place *from,
				enum keyword keyword, const char *reference)
{
	struct error ignored;
	const struct schema_place *target =
		registry_resolve(b->registry, from->resource, reference, &ignored);
	AUTO_FREE char *anchor = uri_fragment(reference);
	AUTO_BUF struct buf uri = { 0 }, fragment = { 0 };

	if (!target)
		return NULL;
	const struct resource *resource = target->resource;
	const char *name = table_get_at(&b->name_by_document, resource->document);
	bool is_flat = b->is_flat && is_bundled(resource->document);

	if (resource->document->is_official)
		buf_puts(&uri, resource->uri);
	else if (!is_flat && resource != from->resource)
		buf_printf(&uri, RESOURCE_URI, resource->number);
	if (is_flat && name)
		buf_printf(&fragment, "/%s/%s", b->definitions, name);
	if (!is_flat && keyword == KEY_DYNAMIC_REF && table_get(&resource->dynamic_anchors, anchor))
		buf_puts(&fragment, anchor);
	else
		place_append_pointer(&fragment, target, is_flat ? NULL : resource->root);
	buf_putc(&uri, '#');
	uri_append_encoded(&uri, buf_text(&fragment));
	return cJSON_CreateString(uri.data);
}

static void add_identity(const struct bundler *b, cJSON *copy, const struct resource *resource)
{
	const struct dialect *dialect = &resource->dialect;
	AUTO_FREE char *id = xasprintf(RESOURCE_URI, resource->number);
	AUTO_FREE char *custom =
		dialect->metaschema ?
			xasprintf(DIALECT_URI, document_number(b->registry, dialect->metaschema)) :
			NULL;
	bool is_main = resource == b->main->resource;

	if (!b->is_flat ||
	    (is_main && (dialect->draft != DRAFT_2020_12 || json_get(b->main->json, "$schema"))))
		json_add_string(copy, "$schema", custom ?: draft_uri(dialect->draft));
	if (!b->is_flat)
		json_add_string(copy, draft_id_keyword(dialect->draft), id);
}

static bool is_dropped(const struct bundler *b, const struct schema_place *place,
		       enum keyword keyword, const char *name)
{
	if (keyword == KEY_DYNAMIC_ANCHOR || keyword == KEY_RECURSIVE_ANCHOR)
		return b->is_flat;
	return keyword == KEY_ANCHOR || text_equal(name, "$schema") ||
	       text_equal(name, draft_id_keyword(place->resource->dialect.draft));
}

static cJSON *copy_value(const struct bundler *b, const cJSON *json)
{
	const struct schema_place *place = registry_place(b->registry, json);
	bool is_resource = place && place == place->resource->root;
	/* A boolean cannot carry an identifier, and draft 4 has none for a schema. */
	cJSON *copy = is_resource ? cJSON_CreateObject() : cJSON_Duplicate(json, false);

	if (is_resource)
		add_identity(b, copy, place->resource);
	if (is_resource && cJSON_IsFalse(json))
		json_add_object(copy, "not");
	JSON_EACH(member, json) {
		enum keyword keyword =
			place ? dialect_keyword(&place->resource->dialect, member->string) :
				KEY_UNKNOWN;

		if (cJSON_IsString(member) && (keyword == KEY_REF || keyword == KEY_DYNAMIC_REF))
			json_add(copy, member->string,
				 rewrite_reference(b, place, keyword, member->valuestring));
		else if (!place || !is_dropped(b, place, keyword, member->string))
			json_add(copy, member->string, copy_value(b, member));
	}
	return copy;
}

/* The schema has passed its metaschema, so all that still matters of that is the vocabularies. */
static cJSON *dialect_stub(const struct bundler *b, const struct dialect *dialect)
{
	AUTO_FREE char *id =
		xasprintf(DIALECT_URI, document_number(b->registry, dialect->metaschema));
	cJSON *stub = cJSON_CreateObject();

	json_add_string(stub, "$schema", draft_uri(dialect->draft));
	json_add_string(stub, "$id", id);
	json_add_copy(stub, "$vocabulary", dialect->vocabulary_list);
	return stub;
}

static void add_documents(struct bundler *b, cJSON *definitions)
{
	const struct registry *registry = b->registry;

	for (size_t i = 0; i < registry->document_count; i++) {
		const struct document *document = registry->documents[i];
		const char *name = table_get_at(&b->name_by_document, document);

		if (name)
			json_add(definitions, name, copy_value(b, document->json));
	}
	for (size_t i = 0; i < registry->resource_count; i++) {
		const struct dialect *dialect = &registry->resources[i]->dialect;

		if (!dialect->metaschema)
			continue;
		AUTO_FREE char *name =
			xasprintf(DIALECT_URI, document_number(registry, dialect->metaschema));

		if (!json_get(definitions, name))
			json_add(definitions, name, dialect_stub(b, dialect));
	}
}

static bool can_be_flat(const struct schema *schema, const struct dialect *dialect)
{
	const struct registry *registry = &schema->registry;

	for (size_t i = 0; i < registry->resource_count; i++)
		if (is_bundled(registry->resources[i]->document) &&
		    !dialect_equal(&registry->resources[i]->dialect, dialect))
			return false;
	return !schema->is_dynamic && !dialect->metaschema;
}

/* Compiling followed only the references in use, but an unused one must not name a file either. */
static void resolve_unused_references(struct registry *registry)
{
	for (size_t i = 0; i < registry->place_count; i++) {
		const struct schema_place *place = registry->places[i];
		const char *reference = json_get_string(place->json, "$ref") ?:
						json_get_string(place->json, "$dynamicRef");
		struct error ignored;

		if (reference && !place->nodes && is_bundled(place->resource->document) &&
		    !registry_resolve(registry, place->resource, reference, &ignored))
			registry->needs_location |= *reference != '#';
	}
}

static cJSON *copy_as_it_is(const struct document *document)
{
	enum schema_draft draft = document->resource->dialect.draft;
	cJSON *copy = cJSON_Duplicate(document->json, true);

	if (draft != DRAFT_2020_12 && cJSON_IsObject(copy) && !json_get(copy, "$schema"))
		json_add_string(copy, "$schema", draft_uri(draft));
	return copy;
}

cJSON *schema_bundle(const struct schema *schema)
{
	/* Resolving a reference fills caches, and changes nothing that a caller can see. */
	struct registry *registry = (struct registry *)&schema->registry;
	const struct document *main = registry->documents[0];
	const struct dialect *dialect = &main->resource->dialect;
	struct bundler b = { registry, main,
			     draft_is_legacy(dialect->draft) ? "definitions" : "$defs",
			     can_be_flat(schema, dialect) };

	resolve_unused_references(registry);
	if (!registry->needs_location)
		return copy_as_it_is(main);
	JSON_EACH(definition, json_get(main->json, b.definitions))
		if (definition->string)
			table_put(&b.names_taken, definition->string, main);
	for (size_t i = 1; i < registry->document_count; i++)
		if (is_bundled(registry->documents[i]))
			name_document(&b, registry->documents[i]);

	cJSON *bundle = copy_value(&b, main->json);
	cJSON *definitions = json_take(bundle, b.definitions);

	if (!cJSON_IsObject(definitions)) {
		cJSON_Delete(definitions);
		definitions = cJSON_CreateObject();
	}
	add_documents(&b, json_add(bundle, b.definitions, definitions));
	strings_release(&b.names);
	table_release(&b.name_by_document);
	table_release(&b.names_taken);
	return bundle;
}
