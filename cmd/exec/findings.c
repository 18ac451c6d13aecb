#include "exec/findings.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "event/result.h"
#include "ui/screen.h"

#define SARIF_SCHEMA \
	"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define URI_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~/"
#define RULE_ID "review"
#define SOURCE_ROOT "%SRCROOT%"

#define EACH_FINDING(finding, result) \
	JSON_EACH(finding, json_get(json_get(result, "output"), "findings"))

cJSON *findings_none(void)
{
	cJSON *result = result_new(NULL), *usage = json_add_object(result, "usage");

	json_add_array(json_add_object(result, "output"), "findings");
	json_add_string(json_add_object(json_add_array(result, "verified"), NULL), "kind",
			"schema");
	json_add_integer(usage, "input_tokens", 0);
	json_add_integer(usage, "output_tokens", 0);
	json_add_integer(result, "steps", 0);
	return result;
}

/* The file of a finding, from `dir`, however the model wrote it. The caller frees it. */
static char *file_of(const cJSON *finding, const struct review_checkout *checkout, const char *dir)
{
	AUTO_FREE char *whole =
		path_join(checkout->sandbox.workspace, json_get_string_or(finding, "file", ""));
	AUTO_BUF struct buf tidy = { 0 };

	for (char *rest = whole, *name; (name = strsep(&rest, "/"));) {
		if (text_equal(name, "..") && tidy.length > 0)
			buf_truncate(&tidy, (size_t)(strrchr(tidy.data, '/') - tidy.data));
		else if (*name && !text_equal(name, ".") && !text_equal(name, ".."))
			buf_printf(&tidy, "/%s", name);
	}
	return path_relative(tidy.length > 0 ? tidy.data : "/", dir);
}

static int64_t line_of(const cJSON *finding)
{
	return MIN(json_get_integer(finding, "line", 1), INT32_MAX);
}

int findings_locate(struct findings *findings, const cJSON *result, struct buf *wrong,
		    struct error *why)
{
	const struct review_checkout *checkout = findings->checkout;
	AUTO_STRINGS struct strings places = { 0 };
	size_t position = 0;

	EACH_FINDING(finding, result) {
		AUTO_FREE char *file = file_of(finding, checkout, checkout->sandbox.repository);
		bool is_inside = !text_equal(file, ".") && !text_equal(file, "..") &&
				 !text_after(file, "../") && strlen(file) < PATH_MAX;

		strings_add(&places, is_inside ? file : "");
		strings_addf(&places, "%" PRId64, line_of(finding));
	}
	strings_release(&findings->hashes);
	if (checkout_find_places(checkout, &places, &findings->hashes, why) < 0)
		return -1;
	EACH_FINDING(finding, result)
		if (text_equal(findings->hashes.items[position++], NO_SUCH_PLACE))
			buf_printf(wrong, "%s%.300s:%" PRId64, wrong->length > 0 ? ", " : "",
				   json_get_string_or(finding, "file", ""), line_of(finding));
	return 0;
}

static void write_line(struct buf *out, const cJSON *finding,
		       const struct review_checkout *checkout)
{
	AUTO_FREE char *file = file_of(finding, checkout, checkout->sandbox.workspace);
	AUTO_FREE char *text = xasprintf("%s:%" PRId64 ": %s: %s", file, line_of(finding),
					 json_get_string_or(finding, "severity", ""),
					 json_get_string_or(finding, "reason", ""));
	AUTO_BUF struct buf bytes = { 0 }, line = { 0 };
	AUTO(screen_release) struct screen screen = screen_open(-1, out);

	json_unpack(&bytes, text);
	text_append_visible(&line, bytes.data, bytes.length, TEXT_ONE_LINE);
	screen_write(&screen, STYLE_PLAIN, line.data);
	screen_end_line(&screen);
}

/* Even in SARIF's plain text, brackets make links and braces make placeholders. */
static void add_message(cJSON *to, const char *words)
{
	AUTO_BUF struct buf bytes = { 0 }, visible = { 0 }, text = { 0 };

	json_unpack(&bytes, text_is_blank(words) ? "No reason was given." : words);
	text_append_visible(&visible, bytes.data, bytes.length, TEXT_LINES);
	for (const char *at = visible.data; *at; at++) {
		bool escapes_bracket = *at == '\\' && strspn(at + strspn(at, "\\"), "[]") > 0;

		if (strchr("[]", *at) || escapes_bracket)
			buf_putc(&text, '\\');
		if (strchr("{}", *at))
			buf_putc(&text, *at);
		buf_putc(&text, *at);
	}
	json_add_buf(json_add_object(to, "message"), "text", &text);
}

static void append_uri_path(struct buf *uri, const char *path)
{
	for (const char *at = path; *at; at++)
		buf_printf(uri, strchr(URI_SAFE, *at) ? "%c" : "%%%02X", (unsigned char)*at);
}

/* Code scanning starts every path at the top of the repository, whatever the workspace is. */
static void add_location(cJSON *to, const cJSON *finding, const struct review_checkout *checkout)
{
	cJSON *place = json_add_object(json_add_object(to, NULL), "physicalLocation");
	cJSON *artifact = json_add_object(place, "artifactLocation");
	AUTO_FREE char *file = file_of(finding, checkout, checkout->sandbox.repository);
	AUTO_BUF struct buf uri = { 0 };

	append_uri_path(&uri, file);
	json_add_buf(artifact, "uri", &uri);
	json_add_string(artifact, "uriBaseId", SOURCE_ROOT);
	json_add_integer(json_add_object(place, "region"), "startLine", line_of(finding));
}

static void add_source_root(cJSON *run, const char *repository)
{
	AUTO_BUF struct buf uri = { 0 };

	buf_puts(&uri, "file://");
	append_uri_path(&uri, repository);
	if (uri.data[uri.length - 1] != '/')
		buf_putc(&uri, '/');
	json_add_buf(json_add_object(json_add_object(run, "originalUriBaseIds"), SOURCE_ROOT),
		     "uri", &uri);
}

static void add_tool(cJSON *run)
{
	cJSON *driver = json_add_object(json_add_object(run, "tool"), "driver");

	json_add_string(driver, "name", "agentpipe");
	json_add_string(driver, "version", VERSION);
	cJSON *rule = json_add_object(json_add_array(driver, "rules"), NULL);

	json_add_string(rule, "id", RULE_ID);
	json_add_string(json_add_object(rule, "shortDescription"), "text",
			"A fault that a language model found in a change.");
	json_add_string(
		json_add_object(rule, "fullDescription"), "text",
		"A language model read the change, and reported a bug, a security hole, lost "
		"data or a broken caller that it brings in.");
	json_add_string(json_add_object(rule, "help"), "text",
			"The message says what goes wrong, and when. A model can be mistaken, so "
			"confirm the fault; then fix it, or dismiss the alert.");
}

static void write_sarif(struct buf *out, const struct findings *findings, const cJSON *result)
{
	AUTO_JSON cJSON *log = cJSON_CreateObject();
	bool succeeded = result_exit_code(result) == EXIT_DONE;
	size_t position = 0;

	json_add_string(log, "$schema", SARIF_SCHEMA);
	json_add_string(log, "version", "2.1.0");
	cJSON *run = json_add_object(json_add_array(log, "runs"), NULL);

	add_tool(run);
	if (succeeded)
		add_source_root(run, findings->checkout->sandbox.repository);
	cJSON *invocation = json_add_object(json_add_array(run, "invocations"), NULL);
	/* An empty list of results would say that all is well. */
	cJSON *list = succeeded ? json_add_array(run, "results") :
				  json_add_array(invocation, "toolExecutionNotifications");

	json_add_bool(invocation, "executionSuccessful", succeeded);
	if (!succeeded) {
		json_add_string(json_add_object(list, NULL), "level", "error");
		add_message(list->child, result_message(result));
	}
	EACH_FINDING(finding, result) {
		cJSON *entry = json_add_object(list, NULL);

		json_add_string(entry, "ruleId", RULE_ID);
		json_add_string(entry, "level", json_get_string(finding, "severity"));
		add_message(entry, json_get_string_or(finding, "reason", ""));
		add_location(json_add_array(entry, "locations"), finding, findings->checkout);
		json_add_string(json_add_object(entry, "partialFingerprints"), "pathAndLineText/v1",
				findings->hashes.items[position++]);
	}
	json_write(out, log);
	buf_putc(out, '\n');
}

void findings_write(struct buf *out, const struct findings *findings, enum output_format format,
		    const cJSON *result)
{
	if (format == OUTPUT_SARIF) {
		write_sarif(out, findings, result);
		return;
	}
	EACH_FINDING(finding, result)
		write_line(out, finding, findings->checkout);
}

int findings_gate(const struct invocation *call, const cJSON *result, struct error *why)
{
	AUTO_FREE char *least = option_choice_word(SEVERITY_NAMES, (int)call->fail_on);
	size_t count = 0;

	for (int level = (int)call->fail_on; level < SEVERITY_NEVER; level++) {
		AUTO_FREE char *name = option_choice_word(SEVERITY_NAMES, level);

		EACH_FINDING(finding, result)
			count += json_member_is(finding, "severity", name);
	}
	if (count == 0)
		return 0;
	return error_set(why, FAULT_CHECK_FAILED, "%zu finding%s as severe as --fail-on %s", count,
			 count == 1 ? " is" : "s are", least);
}
