#include <signal.h>

#include "base/interrupt.h"
#include "base/options.h"
#include "base/text.h"
#include "validate/validate.h"

#define AT(field) offsetof(struct validate_settings, field)

static const struct option_spec specs[] = {
	{ "document", NULL, OPTION_SWITCH, AT(document), "check plain JSON: one document a file" },
	{ "lines", NULL, OPTION_SWITCH, AT(lines), "check plain JSON: one document a line" },
	{ "draft", SCHEMA_DRAFT_NAMES, OPTION_CHOICE, AT(schema.draft),
	  "for a schema without $schema (default: 2020-12)" },
	{ "resolve", "URI-PREFIX=DIR", OPTION_LIST, AT(schema.resolve),
	  "read references that start with this prefix from a directory" },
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

static int check_settings(const struct validate_settings *settings, const struct strings *operands,
			  struct error *why)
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

/* A bad flag may stop the parser before it has seen the mode, which decides how to fail. */
static bool asks_for_plain_json(char *const *argv)
{
	for (; *argv && !text_equal(*argv, "--"); argv++)
		if (text_equal(*argv, "--document") || text_equal(*argv, "--lines"))
			return true;
	return false;
}

static int run(struct validate_settings *settings, char *const *argv)
{
	AUTO_STRINGS struct strings operands = { 0 };
	struct option_group groups[] = { { "Options", specs, settings }, { 0 } };
	const struct command command = {
		.usage = "[OPTION]... [SCHEMA]\n"
			 "       agent-validate --document|--lines [OPTION]... SCHEMA [FILE]...",
		.summary = "Checks a stream's answer, or plain JSON, against a JSON Schema.",
		.example = "agent-validate --lines person.schema.json people.jsonl",
		.groups = groups,
		.operands = &operands,
	};
	struct error why;
	int parsed = options_parse(&command, argv, &why);

	if (parsed > 0)
		return EXIT_DONE;
	if (parsed == 0)
		parsed = check_settings(settings, &operands, &why);
	if (settings->document || settings->lines || (parsed < 0 && asks_for_plain_json(argv))) {
		/* There is nothing to save, so other signals may simply kill. */
		signal(SIGPIPE, SIG_IGN);
		signal(SIGXFSZ, SIG_IGN);
		return parsed < 0 ? error_report(&why) : validate_files(settings, &operands);
	}
	AUTO_FILTER struct filter filter = filter_open();

	if (parsed < 0)
		return filter_fail(&filter, &why);
	return validate_stream(&filter, operands.count ? operands.items[0] : NULL,
			       &settings->schema);
}

int main(int argc __attribute__((unused)), char **argv)
{
	struct validate_settings settings = { 0 };
	int exit_code = run(&settings, argv);

	options_release(specs, &settings);
	return interrupt_exit(exit_code);
}
