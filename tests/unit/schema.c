/* What the official suite does not cover: reasons, exactness, limits, answers and bundles. */
#include "schema/schema.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "unit.h"

/* The tests write JSON with single quotes. */
static char *requote(const char *text)
{
	char *copy = xstrdup(text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	return copy;
}

static cJSON *parse(const char *text)
{
	AUTO_FREE char *json = requote(text);
	struct error why;
	cJSON *value = json_parse(json, strlen(json), JSON_STRICT, &why);

	if (!value)
		fail_msg("%s: %s", text, why.text);
	return value;
}

/* "" for a valid value; else its faults, or why there is no verdict. */
static char *outcome(const cJSON *document, const char *text)
{
	AUTO_JSON cJSON *value = parse(text);
	AUTO_FAULTS struct schema_faults faults = { 0 };
	struct error why;
	AUTO_SCHEMA struct schema *schema = schema_compile(document, NULL, &why);
	struct buf out = { 0 };

	if (!schema || schema_validate(schema, value, &faults, &why) < 0)
		return xasprintf("refused: %s", why.text);
	schema_faults_describe(&out, &faults, "; ");
	return buf_detach(&out);
}

static void assert_outcome(const char *schema, const char *value, const char *expected)
{
	AUTO_JSON cJSON *document = parse(schema);
	AUTO_FREE char *actual = outcome(document, value), *wanted = requote(expected);

	assert_string_equal(actual, wanted);
}

static void assert_verdict(const char *schema, const char *value, bool is_valid)
{
	AUTO_JSON cJSON *document = parse(schema);
	AUTO_FREE char *actual = outcome(document, value);

	if (text_after(actual, "refused") || !*actual != is_valid)
		fail_msg("%.200s on %.200s: \"%s\"", schema, value, actual);
}

static void assert_refused(const char *schema, const char *value, const char *part)
{
	AUTO_JSON cJSON *document = parse(schema);
	AUTO_FREE char *actual = outcome(document, value);

	assert_contains(actual, "refused: ");
	assert_contains(actual, part);
}

static char *repeated(const char *start, const char *part, size_t count, const char *end)
{
	struct buf text = { 0 };

	buf_puts(&text, start);
	while (count-- > 0)
		buf_puts(&text, part);
	buf_puts(&text, end);
	return text.data;
}

TEST(reasons_say_what_was_expected_and_found)
{
	static const char *const cases[][3] = {
		{ "{'type':['string','null']}", "[1]",
		  "(root): expected a string or null, found the array [1]" },
		{ "{'enum':['a',2,null]}", "'b'",
		  "(root): expected 'a', 2 or null, found the string 'b'" },
		{ "{'exclusiveMaximum':1.50}", "2",
		  "(root): expected less than 1.50, found the number 2" },
		{ "{'minLength':2}", "'é'",
		  "(root): expected at least 2 characters, found 1 in 'é'" },
		{ "{'maxItems':1}", "[1,2]", "(root): expected at most 1 item, found 2" },
		{ "{'prefixItems':[true],'items':false}", "[1,2]",
		  "/1: expected no item here, found the number 2" },
		{ "{'properties':{'a':true,'b':true},'additionalProperties':false}", "{'c':1}",
		  "/c: expected a property named 'a' or 'b', found the unexpected property 'c'" },
		{ "{'dependentRequired':{'a':['b']}}", "{'a':1}",
		  "(root): expected the required property 'b' along with 'a', found it missing" },
		{ "{'not':{'type':'null'}}", "null",
		  "(root): expected a value that does not match {'type':'null'}, found null" },
		{ "{'oneOf':[{'type':'null'},{'minimum':1},{'maximum':3}]}", "2",
		  "(root): expected a match with exactly one branch of oneOf, found the number 2, which matches both 1 and 2" },
		/* A member that is wrong is not blamed again for being unevaluated. */
		{ "{'allOf':[{'properties':{'a':{'type':'null'}}}],'unevaluatedProperties':false}",
		  "{'a':1}", "/a: expected null, found the number 1" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_outcome(cases[i][0], cases[i][1], cases[i][2]);
}

TEST(only_the_nearest_branch_is_blamed)
{
	const char *shapes =
		"{'oneOf':[{'type':'null'},{'$ref':'#/$defs/circle'},"
		"{'type':'object','properties':{'kind':{'const':'box'},'w':{'type':'number'}},'required':['w','h']}],"
		"'$defs':{'circle':{'type':'object','properties':{'kind':{'const':'circle'}},'required':['r']}}}";
	const char *untagged =
		"{'anyOf':[{'properties':{'path':{'type':'string'}},'required':['path']},"
		"{'properties':{'url':{'type':'string'},'port':{'type':'integer'}},'required':['url']}]}";

	assert_outcome(shapes, "{'kind':'box','w':'1'}",
		       "(root): expected the required property 'h', found it missing; "
		       "/w: expected a number, found the string '1'");
	assert_outcome(shapes, "{'kind':'circle','w':1,'h':1}",
		       "(root): expected the required property 'r', found it missing");
	assert_outcome(shapes, "{'kind':'oval'}",
		       "/kind: expected 'circle' or 'box', found the string 'oval'");
	assert_outcome(shapes, "3", "(root): expected an object or null, found the number 3");
	assert_outcome(
		untagged, "{'url':1,'port':'2'}",
		"/url: expected a string, found the number 1; /port: expected an integer, found the string '2'");
	assert_outcome("{'anyOf':[{'type':'string'},{'items':{'type':'string'},'type':'array'}]}",
		       "['a',1]", "/1: expected a string, found the number 1");
}

TEST(numbers_are_exact)
{
	static const char *const cases[][3] = {
		/* The schema, a valid value and an invalid one. */
		{ "{'maximum':9007199254740992}", "9007199254740992.0", "9007199254740993" },
		{ "{'minimum':-1e-400}", "-0", "-1.1e-400" },
		{ "{'exclusiveMinimum':0.1}", "0.10000000000000000000001", "1e-1" },
		{ "{'maximum':1e99999999999999999998}", "10e99999999999999999997",
		  "1e99999999999999999999" },
		{ "{'multipleOf':0.01}", "19.99", "19.991" },
		{ "{'multipleOf':1024}", "1e999999999999", "1e9" },
		{ "{'multipleOf':123456789012345678901234567}", "370370367037037036703703701",
		  "370370367037037036703703702" },
		{ "{'type':'integer'}", "1.5e1", "1e-400" },
		{ "{'enum':[100,'1',0]}", "0.1E+3", "1" },
		{ "{'const':{'a':[1],'b':0}}", "{'b':-0.0,'a':[1.0]}", "{'b':0,'a':[1],'c':0}" },
		{ "{'uniqueItems':true}", "[9007199254740992,9007199254740993]", "[10,1e1]" },
		{ "{'maxLength':1e400,'minLength':1.0}", "'\\u0000'", "''" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_verdict(cases[i][0], cases[i][1], true);
		assert_verdict(cases[i][0], cases[i][2], false);
	}
}

TEST(patterns_mean_what_they_do_in_javascript)
{
	static const char *const cases[][3] = {
		{ "^a.b$", "a😀b", "a\\u2028b" },
		{ "^[^\\\\S]$", "\\ufeff", "\\u0085" },
		{ "^\\\\uD83D\\\\uDE00\\\\u{1F600}$", "😀😀", "😀" },
		{ "^[\\\\w-.]+$", "a-.", "a," },
		{ "^[[:alpha:]]$", ":]", "b" },
		{ "^\\\\p{Script=Greek}\\\\P{Uppercase_Letter}$", "Ωa", "ΩA" },
		{ "^a\\\\0b$", "a\\u0000b", "ab" },
		{ "^(a|b)\\\\1\\\\v$", "bb\\u000b", "bb\\n" },
		{ ".*a$", "\\nba", "a\\n" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *schema = xasprintf("{'pattern':'%s'}", cases[i][0]);
		AUTO_FREE char *good = xasprintf("'%s'", cases[i][1]);
		AUTO_FREE char *bad = xasprintf("'%s'", cases[i][2]);

		assert_verdict(schema, good, true);
		assert_verdict(schema, bad, false);
	}
}

TEST(a_long_string_gets_a_verdict_unless_the_search_is_quadratic)
{
	AUTO_FREE char *text = repeated("'", "abcd", 50000, "'");

	assert_verdict("{'pattern':'^([a-d]{4})*$'}", text, true);
	assert_verdict("{'pattern':'.*dd'}", text, false);
	assert_refused("{'pattern':'[a-z]+[0-9]'}", text, "match limit");
}

/* Definitions "0" to "count", each but the last a list of references to the next. */
static char *chain(int count, const char *before, bool twice, const char *after, const char *last)
{
	struct buf text = { 0 };

	buf_puts(&text, "{'$ref':'#/$defs/0','$defs':{");
	for (int i = 0; i < count; i++) {
		buf_printf(&text, "'%d':{%s[{'$ref':'#/$defs/%d'}", i, before, i + 1);
		if (twice)
			buf_printf(&text, ",{'$ref':'#/$defs/%d'}", i + 1);
		buf_printf(&text, "]%s},", after);
	}
	buf_printf(&text, "'%d':%s}}", count, last);
	return text.data;
}

TEST(references_that_fan_out_get_a_verdict)
{
	const char *last = "{'properties':{'a':{'type':'null'}}}";
	AUTO_FREE char *all = chain(80, "'allOf':", true, "", last);
	AUTO_FREE char *any = chain(80, "'anyOf':", true, ",'unevaluatedProperties':false", last);
	AUTO_FREE char *opening = repeated("", "[", 500, "1"),
		       *deep = repeated(opening, "]", 500, "");

	assert_outcome(all, "{'a':null}", "");
	assert_outcome(all, "{'a':1}", "/a: expected null, found the number 1");
	assert_outcome(any, "{'a':null}", "");
	assert_outcome(any, "{'a':1}", "/a: expected null, found the number 1");
	assert_verdict(
		"{'type':'array','anyOf':[{'items':{'$ref':'#'}},{'contains':{'$ref':'#'}}]}", deep,
		false);
}

TEST(depth_is_refused_before_the_stack_runs_out)
{
	AUTO_FREE char *too_long = chain(2000, "'allOf':", false, "", "true");
	AUTO_FREE char *looping = chain(500, "'allOf':", false, "", "{'items':{'$ref':'#'}}");

	assert_refused(too_long, "1", "chained deeper than the limit");
	assert_refused(looping, "[[[[[[[[[[1]]]]]]]]]]", "deeper than the limit of 6000");
	assert_refused("{'$dynamicAnchor':'a','if':{'$dynamicRef':'#a'}}", "1",
		       "a reference cycle");
}

TEST(each_part_is_held_to_its_own_metaschema)
{
	assert_outcome(
		"{'$ref':'old','$defs':{'a':{'id':'old','$schema':'http://json-schema.org/draft-04/schema#',"
		"'minimum':1,'exclusiveMinimum':true}}}",
		"1", "(root): expected more than 1, found the number 1");
	assert_refused(
		"{'$defs':{'a':{'id':'old','$schema':'http://json-schema.org/draft-04/schema#','required':[]}}}",
		"1", "/$defs/a/required: not a valid schema in draft 4");
	assert_refused("{'$ref':'#/components/a','components':{'a':{'title':1}}}", "1",
		       "/components/a/title");
	assert_refused("{'$ref':'x','$defs':{'a':{'$id':'x'},'b':{'$id':'x','type':'null'}}}", "1",
		       "two different schemas");
}

TEST(an_answer_may_be_fenced)
{
	static const char *const cases[][2] = {
		{ " [1]\n", "[1]" },
		{ "```json\r\n[1]\r\n```\r\n", "[1]" },
		{ "Here it is:\n\n~~~\n7\n~~~\nDone.", "7" },
		{ "```json [1] ```", "[1]" },
		{ "```json\n[\"```\"]```", "[\"```\"]" },
		{ "\"```json\\n1\\n```\"", "\"```json\\n1\\n```\"" },
		{ "```\n1\n```\nor\n```\n2\n```", NULL },
		{ "It is [1].", NULL },
		{ "```", NULL },
		{ "", NULL },
	};
	AUTO_JSON cJSON *document = parse("true");
	struct error why;
	AUTO_SCHEMA struct schema *schema = schema_compile(document, NULL, &why);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FAULTS struct schema_faults faults = { 0 };
		AUTO_JSON cJSON *value = NULL;
		int verdict = schema_read_answer(schema, cases[i][0], &value, &faults, &why);
		AUTO_FREE char *printed = value ? json_print(value) : NULL;

		assert_int_equal(verdict, cases[i][1] != NULL);
		assert_int_equal(faults.count, !verdict);
		assert_string_equal(printed ?: "none", cases[i][1] ?: "none");
	}
}

/* Bundles the first of some files, which are pairs of a name and a text, in a fresh directory. */
static cJSON *bundle_of(const char *const (*files)[2], size_t count)
{
	AUTO_FREE char *dir = xasprintf("%s/bundle.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	AUTO_STRINGS struct strings paths = { 0 };
	struct error why;

	assert_non_null(mkdtemp(dir));
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *text = requote(files[i][1]);

		strings_addf(&paths, "%s/%s", dir, files[i][0]);
		assert_int_equal(file_replace(paths.items[i], text, strlen(text), &why), 0);
	}
	AUTO_SCHEMA struct schema *schema = schema_load(paths.items[0], NULL, &why);

	for (size_t i = 0; i < count; i++)
		unlink(paths.items[i]);
	rmdir(dir);
	if (!schema)
		fail_msg("%s", why.text);
	return schema_bundle(schema);
}

static void assert_prints(const cJSON *value, const char *expected)
{
	AUTO_FREE char *printed = json_print(value), *wanted = requote(expected);

	assert_string_equal(printed, wanted);
}

TEST(a_schema_that_stands_alone_is_its_own_bundle)
{
	const char *const files[][2] = {
		{ "a.json",
		  "{'$id':'https://example.com/a','items':{'$ref':'#x'},'$defs':{'x':{'$anchor':'x'}}}" },
	};
	AUTO_JSON cJSON *bundle = bundle_of(files, 1);

	assert_prints(bundle, files[0][1]);
}

TEST(a_bundle_has_plain_pointers_and_names_no_file)
{
	const char *const files[][2] = {
		{ "a.json",
		  "{'items':{'$ref':'b.json#x'},'const':{'$ref':'data'},'$defs':{'b':true,'unused':{'$ref':'/gone.json'}}}" },
		{ "b.json",
		  "{'$id':'https://example.com/b','$defs':{'a b':{'$anchor':'x','items':{'$ref':'#'}}}}" },
	};
	AUTO_JSON cJSON *bundle = bundle_of(files, COUNT_OF(files));

	assert_prints(
		bundle,
		"{'items':{'$ref':'#/$defs/b-2/$defs/a%20b'},'const':{'$ref':'data'},"
		"'$defs':{'b':true,'unused':{},'b-2':{'$defs':{'a b':{'items':{'$ref':'#/$defs/b-2'}}}}}}");
}

TEST(a_bundle_keeps_drafts_and_dynamic_scopes_apart)
{
	const char *const files[][2] = {
		{ "strict.json",
		  "{'$dynamicAnchor':'node','$ref':'tree.json','unevaluatedProperties':false}" },
		{ "tree.json",
		  "{'$dynamicAnchor':'node','properties':{'next':{'$dynamicRef':'#node'},'n':{'$ref':'old.json'}}}" },
		{ "old.json",
		  "{'$schema':'http://json-schema.org/draft-04/schema#','$ref':'#/definitions/n','definitions':{'n':{'type':'integer'}}}" },
	};
	AUTO_JSON cJSON *bundle = bundle_of(files, COUNT_OF(files));
	AUTO_JSON cJSON *elsewhere = bundle_of(files, COUNT_OF(files));
	AUTO_FREE char *text = json_print(bundle);

	assert_prints(elsewhere, text);
	assert_verdict(text, "{'next':{'n':1}}", true);
	assert_verdict(text, "{'next':{'n':1.0}}", false);
	assert_verdict(text, "{'next':{'m':1}}", false);
}

TEST(a_repeat_is_found_after_the_table_of_items_has_grown)
{
	AUTO_BUF struct buf text = { 0 };

	for (int i = 0; i < 30000; i++)
		buf_printf(&text, "%c%d", i ? ',' : '[', i);
	buf_putc(&text, ']');
	assert_verdict("{'uniqueItems':true}", text.data, true);
	buf_truncate(&text, text.length - 1);
	buf_puts(&text, ",7.0]");
	assert_outcome("{'uniqueItems':true}", text.data,
		       "(root): expected unique items, found the number 7.0 at both 7 and 30000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reasons_say_what_was_expected_and_found),
		cmocka_unit_test(only_the_nearest_branch_is_blamed),
		cmocka_unit_test(numbers_are_exact),
		cmocka_unit_test(patterns_mean_what_they_do_in_javascript),
		cmocka_unit_test(a_long_string_gets_a_verdict_unless_the_search_is_quadratic),
		cmocka_unit_test(references_that_fan_out_get_a_verdict),
		cmocka_unit_test(depth_is_refused_before_the_stack_runs_out),
		cmocka_unit_test(each_part_is_held_to_its_own_metaschema),
		cmocka_unit_test(an_answer_may_be_fenced),
		cmocka_unit_test(a_schema_that_stands_alone_is_its_own_bundle),
		cmocka_unit_test(a_bundle_has_plain_pointers_and_names_no_file),
		cmocka_unit_test(a_bundle_keeps_drafts_and_dynamic_scopes_apart),
		cmocka_unit_test(a_repeat_is_found_after_the_table_of_items_has_grown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
