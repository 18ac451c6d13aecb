#include "base/text.h"
#include "validate/validate.h"

#define AT(field) offsetof(struct validate_settings, field)

const struct option_spec validate_options[] = {
	{ "document", NULL, OPTION_SWITCH, AT(document), "check plain JSON: one document a file" },
	{ "lines", NULL, OPTION_SWITCH, AT(lines), "check plain JSON: one document a line" },
	{ "draft", SCHEMA_DRAFT_NAMES, OPTION_CHOICE, AT(schema.draft),
	  "for a schema without $schema (default: 2020-12)" },
	{ "resolve", "URI-PREFIX=DIR", OPTION_LIST, AT(schema.resolve),
	  "read references that start with this prefix from a folder" },
	{ "assert-format", NULL, OPTION_SWITCH, AT(schema.assert_format),
	  "hold strings to their \"format\"" },
	{ "output", "text|basic", OPTION_CHOICE, AT(output),
	  "faults on stderr (default), or a JSON report a document on stdout" },
	{ 0 },
};

static int refuse(struct error *why, const char *reason)
{
	return error_set(why, FAULT_BAD_INVOCATION, "%s", reason);
}

int validate_check_settings(const struct validate_settings *settings,
			    const struct strings *operands, struct error *why)
{
	bool is_plain = settings->document || settings->lines;
	size_t stdin_uses = operands->count <= 1;

	for (size_t i = 0; i < settings->schema.resolve.count; i++) {
		const char *rule = settings->schema.resolve.items[i], *sign = strchr(rule, '=');

		if (!sign || sign == rule || !sign[1])
			return error_set(why, FAULT_BAD_INVOCATION,
					 "--resolve: expected URI-PREFIX=DIR, found \"%s\"", rule);
	}
	for (size_t i = 0; i < operands->count; i++)
		stdin_uses += text_equal(operands->items[i], "-");
	if (settings->document && settings->lines)
		return refuse(why, "give --document or --lines, not both");
	if (is_plain && operands->count == 0)
		return refuse(why, "no schema; give its file first, then the files to check");
	if (!is_plain && operands->count > 1)
		return refuse(why,
			      "a stream comes on stdin; to check files, add --document or --lines");
	if (!is_plain && settings->output != OUTPUT_TEXT)
		return refuse(why, "--output basic needs --document or --lines");
	if (stdin_uses > 1)
		return refuse(
			why,
			"stdin can be read only once; name a file for the schema or the input");
	return 0;
}
