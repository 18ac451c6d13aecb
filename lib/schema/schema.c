/* Opening a schema, checking it against its metaschema, and validating values with it. */
#include "schema/schema.h"

#include <stdlib.h>

#include "base/options.h"
#include "schema/explain.h"
#include "schema/uri.h"

#define FAULTS_DESCRIBED 10

/* The compiled metaschemas that the check of one schema has needed so far. */
struct checkers {
	struct metaschema_checker {
		struct dialect dialect;
		struct schema *schema;
	} * items;
	size_t count;
};

static struct schema *schema_new(const struct schema_options *options)
{
	struct schema *schema = xcalloc(1, sizeof *schema);

	schema->assert_format = options->assert_format;
	schema->locate_keywords = options->locate_keywords;
	schema->registry.default_draft = options->draft;
	for (size_t i = 0; i < options->resolve.count; i++)
		strings_add(&schema->registry.resolve, options->resolve.items[i]);
	return schema;
}

void schema_release(struct schema **schema)
{
	if (!*schema)
		return;
	compile_release(*schema);
	registry_release(&(*schema)->registry);
	free((*schema)->memo);
	free(TAKE(*schema));
}

static int build(struct schema *schema, struct document *document, struct error *why)
{
	struct schema_place *root =
		document ? registry_add(&schema->registry, document, NULL, why) : NULL;

	return root ? compile_graph(schema, root, why) : -1;
}

static void checkers_release(struct checkers *checkers)
{
	for (size_t i = 0; i < checkers->count; i++)
		schema_release(&checkers->items[i].schema);
	free(checkers->items);
}

static struct schema *find_checker(struct checkers *checkers, const struct registry *of,
				   const struct dialect *dialect, struct error *why)
{
	const struct document *custom = dialect->metaschema;

	for (size_t i = 0; i < checkers->count; i++)
		if (dialect_equal(&checkers->items[i].dialect, dialect))
			return checkers->items[i].schema;
	struct schema *schema = schema_new(&(struct schema_options){ dialect->draft, of->resolve });
	struct registry *registry = &schema->registry;
	AUTO_FREE char *uri = uri_resolve(draft_uri(dialect->draft), "");

	registry->reads_files = of->reads_files;
	*PUSH(checkers->items, checkers->count) = (struct metaschema_checker){ *dialect, schema };
	if (build(schema,
		  custom ? document_from_json(registry, custom->json, custom->uri) :
			   document_fetch(registry, uri, NULL, why),
		  why) == 0)
		return schema;
	error_prefix(why, "the metaschema %s", custom ? custom->uri : uri);
	return NULL;
}

static bool changes_dialect(const struct schema_place *place)
{
	return place && place->parent &&
	       !dialect_equal(&place->resource->dialect, &place->parent->resource->dialect);
}

/* A copy with {} for each part that another metaschema governs. `originals` maps it back. */
static cJSON *own_parts(const struct registry *registry, const cJSON *json, struct table *originals)
{
	cJSON *copy = cJSON_Duplicate(json, false);

	JSON_EACH(member, json)
		json_add(copy, member->string,
			 changes_dialect(registry_place(registry, member)) ?
				 cJSON_CreateObject() :
				 own_parts(registry, member, originals));
	table_put_at(originals, copy, json);
	return copy;
}

static int check_place(const struct registry *registry, struct checkers *checkers,
		       const struct schema_place *place, bool is_mixed, struct error *why)
{
	const struct resource *resource = place->resource;
	struct schema *checker = find_checker(checkers, registry, &resource->dialect, why);
	AUTO(table_release) struct table originals = { 0 };
	AUTO_JSON cJSON *copy = is_mixed ? own_parts(registry, place->json, &originals) : NULL;
	AUTO_FAULTS struct schema_faults faults = { 0 };
	int valid = checker ? schema_validate(checker, copy ?: place->json, &faults, why) : -1;
	const cJSON *culprit = place->json;

	if (valid == 1)
		return 0;
	if (faults.count > 0) {
		AUTO_FREE char *draft =
			option_choice_word(SCHEMA_DRAFT_NAMES, (int)resource->dialect.draft);

		culprit = table_get_at(&originals, faults.items[0].value) ?: faults.items[0].value;
		error_set(why, FAULT_BAD_SCHEMA, "not a valid schema in draft %s: %s", draft,
			  faults.items[0].reason);
	}
	return document_locate_error(resource->document, culprit, why);
}

/* Checks each document, and each part of one that the check of the whole does not reach. */
static int check_against_metaschemas(const struct registry *registry, struct error *why)
{
	AUTO(checkers_release) struct checkers checkers = { 0 };
	bool is_mixed = false;

	for (size_t i = 0; i < registry->resource_count; i++)
		is_mixed |= changes_dialect(registry->resources[i]->root);
	for (size_t i = 0; i < registry->place_count; i++) {
		const struct schema_place *place = registry->places[i];

		if ((!place->parent || place->pointer || changes_dialect(place)) &&
		    !place->resource->document->is_official &&
		    check_place(registry, &checkers, place, is_mixed, why) < 0)
			return -1;
	}
	return 0;
}

static struct schema *finish(struct schema *unfinished, struct document *document, bool trusted,
			     struct error *why)
{
	AUTO_SCHEMA struct schema *schema = unfinished;
	struct schema_place *root =
		document ? registry_add(&schema->registry, document, NULL, why) : NULL;

	if (!root)
		return NULL;
	/* Compiling comes first, because it finds the documents to check. If both steps fail, the
	 * metaschema's message is the more useful one. */
	int compiled = compile_graph(schema, root, why);

	if (!trusted && !schema->registry.is_broken &&
	    check_against_metaschemas(&schema->registry, why) < 0)
		return NULL;
	schema->registry.is_closed = true;
	return compiled < 0 ? NULL : TAKE(schema);
}

static const struct schema_options no_options;

struct schema *schema_load(const char *path, const struct schema_options *options,
			   struct error *why)
{
	struct schema *schema = schema_new(options = options ?: &no_options);

	schema->registry.reads_files = true;
	return finish(schema, document_from_file(&schema->registry, path, why), options->trusted,
		      why);
}

void schema_list_files(const struct schema *schema, struct strings *paths)
{
	for (size_t i = 0; i < schema->registry.document_count; i++)
		if (schema->registry.documents[i]->text)
			strings_add(paths, schema->registry.documents[i]->name);
}

struct schema *schema_compile(const cJSON *document, const struct schema_options *options,
			      struct error *why)
{
	struct schema *schema = schema_new(options = options ?: &no_options);

	if (!document)
		error_set(why, FAULT_BAD_SCHEMA, "there is no schema");
	return finish(schema,
		      document ? document_from_json(&schema->registry, document, URI_OF_MEMORY) :
				 NULL,
		      options->trusted, why);
}

int schema_validate_packed(struct schema *schema, const struct packed *value,
			   struct schema_faults *faults, struct error *why)
{
	struct validator validator = validator_start(schema, value, why);
	bool is_valid = validate_node(&validator, schema->root, value);

	if (faults)
		schema_faults_release(faults);
	if (validator.has_stopped)
		return -1;
	if (!is_valid && faults)
		explain_faults(schema, value, faults);
	return is_valid;
}

/* Gives each packed value that `origins` has as a key the tree that it was made from. */
static void find_origins(const struct packed *value, const cJSON *tree, struct table *origins)
{
	const cJSON *child = tree->child;

	if (table_get_at(origins, value))
		table_put_at(origins, value, tree);
	PACKED_EACH(member, value) {
		find_origins(member, child, origins);
		child = child->next;
	}
}

int schema_validate(struct schema *schema, const cJSON *value, struct schema_faults *faults,
		    struct error *why)
{
	AUTO_FREE struct packed *packed = packed_from_tree(value);
	AUTO(table_release) struct table origins = { 0 };
	int valid = schema_validate_packed(schema, packed, faults, why);

	if (valid != 0 || !faults)
		return valid;
	for (size_t i = 0; i < faults->count; i++)
		table_put_at(&origins, faults->items[i].packed, value);
	find_origins(packed, value, &origins);
	for (size_t i = 0; i < faults->count; i++)
		faults->items[i].value = table_get_at(&origins, TAKE(faults->items[i].packed));
	return 0;
}

void schema_faults_release(struct schema_faults *faults)
{
	for (size_t i = 0; i < faults->count; i++) {
		free(faults->items[i].pointer);
		free(faults->items[i].reason);
		free(faults->items[i].keyword_path);
		free(faults->items[i].keyword_uri);
	}
	free(faults->items);
	*faults = (struct schema_faults){ 0 };
}

const char *schema_fault_place(const struct schema_fault *fault)
{
	return *fault->pointer ? fault->pointer : "(root)";
}

void schema_faults_describe(struct buf *out, const struct schema_faults *faults,
			    const char *separator)
{
	size_t shown = MIN(faults->count, FAULTS_DESCRIBED);

	for (size_t i = 0; i < shown; i++)
		buf_printf(out, "%s%s: %s", i ? separator : "",
			   schema_fault_place(&faults->items[i]), faults->items[i].reason);
	if (faults->count > shown)
		buf_printf(out, "%sand %s%zu more", separator, faults->cut_short ? "at least " : "",
			   faults->count - shown);
}
