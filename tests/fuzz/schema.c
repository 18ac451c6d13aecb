/* The first line is a schema, and each other a document. The fast verdict and the one with reasons
 * must agree, and so must that of the bundled schema. */
#include "schema/schema.h"

#include "fuzz.h"

static void judge(struct schema *schema, struct schema *bundled, const cJSON *document)
{
	AUTO_FAULTS struct schema_faults faults = { 0 };
	struct error why;
	int quick = schema_validate(schema, document, NULL, &why);
	int full = schema_validate(schema, document, &faults, &why);
	int other = schema_validate(bundled, document, NULL, &why);

	REQUIRE(quick == full || quick < 0 || full < 0);
	REQUIRE(quick == other || quick < 0 || other < 0);
	REQUIRE(full < 0 || (full == 0) == (faults.count > 0));
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	const struct schema_options options = { .assert_format = true, .locate_keywords = true };
	struct span rest = { bytes, length }, line;
	struct error why;

	if (!next_line(&rest, &line))
		return 0;
	AUTO_JSON cJSON *source = json_parse(line.bytes, line.length, JSON_STRICT, &why);
	AUTO_SCHEMA struct schema *schema = source ? schema_compile(source, &options, &why) : NULL;

	if (!schema)
		return 0;
	AUTO_JSON cJSON *bundle = schema_bundle(schema);
	AUTO_SCHEMA struct schema *bundled = schema_compile(bundle, &options, &why);

	REQUIRE(bundled);
	while (next_line(&rest, &line)) {
		AUTO_JSON cJSON *document = json_parse(line.bytes, line.length, JSON_STRICT, &why);

		if (document)
			judge(schema, bundled, document);
	}
	return 0;
}
