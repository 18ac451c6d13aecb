/* Plain JSON: a document a file, or a document a line. */
#include <unistd.h>

#include "base/ci_log.h"
#include "base/file.h"
#include "base/text.h"
#include "json/locate.h"
#include "json/saved.h"
#include "validate/validate.h"

struct file_checker {
	const struct validate_settings *settings;
	struct schema *schema;
	const char *file;
	struct buf block; /* holds the current document */
	int exit_code;
	bool cannot_write;
};

/* One document's text, and the line of its file on which it starts. */
struct source {
	const char *text;
	size_t length, line;
};

/* The line of the file on which the value at fault starts. */
static size_t fault_line(const struct source *source, const struct schema_fault *fault)
{
	return source->line + fault->line - 1;
}

static void append_visible(struct buf *out, const char *string)
{
	AUTO_BUF struct buf bytes = { 0 };

	json_unpack(&bytes, string);
	text_append_visible(out, bytes.data, bytes.length, TEXT_ONE_LINE);
}

static void report_text(const struct file_checker *checker, const struct source *source,
			const struct schema_faults *faults)
{
	AUTO_BUF struct buf out = { 0 };

	for (size_t i = 0; i < faults->count; i++) {
		append_visible(&out, checker->file);
		buf_printf(&out, ":%zu: ", fault_line(source, &faults->items[i]));
		append_visible(&out, schema_fault_place(&faults->items[i]));
		buf_puts(&out, ": ");
		append_visible(&out, faults->items[i].reason);
		buf_putc(&out, '\n');
	}
	log_write(buf_text(&out), out.length);
	if (faults->cut_short)
		log_warn("%s:%zu: this document may have more faults than those shown",
			 checker->file, fault_line(source, &faults->items[faults->count - 1]));
}

/* The specification's "basic" format, with the file and the lines added. */
static int report_basic(struct file_checker *checker, const struct source *source,
			const struct schema_faults *faults, struct error *why)
{
	AUTO_JSON cJSON *report = cJSON_CreateObject();
	AUTO_BUF struct buf out = { 0 };

	json_add_bool(report, "valid", faults->count == 0);
	json_add_string(report, "keywordLocation", "");
	json_add_string(report, "instanceLocation", "");
	json_add_string(report, "file", checker->file);
	json_add_integer(report, "line", (int64_t)source->line);
	cJSON *errors = faults->count ? json_add_array(report, "errors") : NULL;

	for (size_t i = 0; i < faults->count; i++) {
		const struct schema_fault *fault = &faults->items[i];
		cJSON *unit = json_add_object(errors, NULL);

		json_add_bool(unit, "valid", false);
		json_add_string(unit, "keywordLocation", fault->keyword_path ?: "");
		json_add_string(unit, "absoluteKeywordLocation", fault->keyword_uri);
		json_add_string(unit, "instanceLocation", fault->pointer);
		json_add_string(unit, "error", fault->reason);
		json_add_integer(unit, "line", (int64_t)fault_line(source, fault));
	}
	json_write(&out, report);
	buf_putc(&out, '\n');
	checker->cannot_write = io_write(STDOUT_FILENO, out.data, out.length, why) < 0;
	return checker->cannot_write ? error_prefix(why, "stdout") : 0;
}

static int report(struct file_checker *checker, const struct source *source,
		  const struct schema_faults *faults, struct error *why)
{
	if (faults->count > 0 && checker->exit_code == EXIT_DONE)
		checker->exit_code = EXIT_NO;
	if (checker->settings->output == OUTPUT_BASIC)
		return report_basic(checker, source, faults, why);
	if (faults->count > 0)
		report_text(checker, source, faults);
	return 0;
}

static int report_not_json(struct file_checker *checker, const struct source *source,
			   const struct json_problem *problem, struct error *why)
{
	AUTO_BUF struct buf reason = { 0 };

	if (problem->is_too_deep) {
		log_warn("%s:%zu: no verdict: %s", checker->file, source->line + problem->line - 1,
			 problem->why.text);
		checker->exit_code = EXIT_USAGE;
		return 0;
	}
	if (json_has_yaml_name(checker->file))
		return error_set(why, FAULT_BAD_INPUT, "%s: " JSON_NOT_YAML, checker->file);
	buf_puts(&reason, "expected JSON, found a syntax error");
	if (problem->column)
		buf_printf(&reason, " at column %zu", problem->column);
	buf_printf(&reason, ": %s", problem->why.text);
	/* The text may only look like YAML, as "Error: no data" does, so it still gets a verdict.
	 */
	if (json_is_yaml(checker->file, source->text))
		buf_puts(&reason, "; if this is YAML, convert it to JSON");

	struct schema_fault fault = { "", reason.data, .line = problem->line };

	return report(checker, source, &(struct schema_faults){ &fault, 1 }, why);
}

/* The faults are few, and those of one line keep their order. */
static void sort_by_line(struct schema_faults *faults)
{
	for (size_t i = 1; i < faults->count; i++) {
		struct schema_fault fault = faults->items[i];
		size_t at = i;

		for (; at > 0 && faults->items[at - 1].line > fault.line; at--)
			faults->items[at] = faults->items[at - 1];
		faults->items[at] = fault;
	}
}

static int check_source(struct file_checker *checker, const struct source *source,
			struct error *why)
{
	struct json_problem problem;
	const struct packed *document = json_parse_packed(&checker->block, source->text,
							  source->length, JSON_STRICT, &problem);
	AUTO_FAULTS struct schema_faults faults = { 0 };

	if (!document)
		return report_not_json(checker, source, &problem, why);
	int valid = schema_validate_packed(checker->schema, document, &faults, why);

	/* Reaching a limit takes time, and the lines that follow are likely to reach it too. */
	if (valid < 0)
		return error_set(why, why->fault, "%s:%zu: %s%s", checker->file, source->line,
				 why->text,
				 checker->settings->lines ? " (later lines were not checked)" : "");
	sort_by_line(&faults);
	return report(checker, source, &faults, why);
}

static int check_document(struct file_checker *checker, const char *path, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	if (file_read(path, &text, JSON_FILE_MAX, why) < 0)
		return -1;
	size_t skipped = text_after(buf_text(&text), UTF8_BOM) ? strlen(UTF8_BOM) : 0;

	return check_source(checker,
			    &(struct source){ buf_text(&text) + skipped, text.length - skipped, 1 },
			    why);
}

static int check_lines(struct file_checker *checker, const char *path, struct error *why)
{
	AUTO_CLOSE int fd = file_open_input(path, why);
	AUTO(lines_release) struct lines lines = { .fd = fd, .max = JSON_FILE_MAX };
	struct line line;
	int got;

	if (fd < 0)
		return -1;
	while ((got = lines_next(&lines, &line, why)) > 0) {
		struct source source = { line.text, line.length, lines.number };

		if (strspn(line.text, " \t\r") < line.length &&
		    check_source(checker, &source, why) < 0)
			return -1;
	}
	return got < 0 ? error_prefix(why, "%s", checker->file) : 0;
}

int validate_files(const struct validate_settings *settings, const struct strings *operands)
{
	static char *const only_stdin[] = { "-", NULL };
	struct schema_options options = settings->schema;
	struct error why;

	options.locate_keywords = settings->output == OUTPUT_BASIC;
	AUTO_SCHEMA struct schema *schema = schema_load(operands->items[0], &options, &why);
	struct file_checker checker = { settings, schema };

	if (!schema)
		return error_report(&why);
	for (char *const *path = operands->count > 1 ? operands->items + 1 : only_stdin;
	     *path && !checker.cannot_write; path++) {
		checker.file = file_label(*path);
		if ((settings->lines ? check_lines : check_document)(&checker, *path, &why) < 0)
			checker.exit_code = error_report(&why);
	}
	buf_release(&checker.block);
	return checker.exit_code;
}
