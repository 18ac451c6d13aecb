/* Which schemas each API can enforce. */
#include "provider/strict.h"
#include "unit.h"

enum { OPENAI = 1, ANTHROPIC = 2, GEMINI = 4, ALL = 7 };

/* The text has ' for ", to spare the backslashes. */
static int who_enforces(const char *text)
{
	AUTO_FREE char *json = xstrdup(text);
	struct error why;

	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	AUTO_JSON cJSON *schema = json_parse(json, strlen(json), JSON_STRICT, &why);

	assert_non_null(schema);
	return strict_fits_openai(schema) * OPENAI + strict_fits_anthropic(schema) * ANTHROPIC +
	       strict_fits_gemini(schema) * GEMINI;
}

static char *holding(const char *property, const char *definitions)
{
	return xasprintf("{'type':'object','additionalProperties':false,'required':['a'],"
			 "'properties':{'a':%s},'$defs':{%s}}",
			 property, definitions);
}

static int who_enforces_property(const char *property, const char *definitions)
{
	AUTO_FREE char *schema = holding(property, definitions);

	return who_enforces(schema);
}

TEST(keywords)
{
	static const struct {
		const char *property;
		int expected;
	} cases[] = {
		{ "{'type':['string','null'],'description':'d'}", ALL },
		{ "{'enum':['a',1]}", ALL },
		{ "{'enum':[true]}", OPENAI | ANTHROPIC },
		{ "{'enum':[[]]}", OPENAI },
		{ "{'type':'string','const':'a'}", OPENAI | ANTHROPIC },
		{ "{'type':'string','pattern':'^a'}", OPENAI | ANTHROPIC },
		{ "{'type':'string','format':'uuid'}", ANTHROPIC | GEMINI },
		{ "{'type':'string','format':'uu'}", GEMINI },
		{ "{'type':'string','maxLength':3}", 0 },
		{ "{'type':'integer','minimum':0}", OPENAI | GEMINI },
		{ "{'type':'array','items':{'type':'string'},'minItems':1}", ALL },
		{ "{'type':'array','items':{'type':'string'},'minItems':2}", OPENAI | GEMINI },
		{ "{'type':'array','prefixItems':[{'type':'string'}]}", GEMINI },
		{ "{'type':'array','items':{'type':'string','not':{}}}", 0 },
		{ "{'type':'array'}", 0 },
		{ "{'anyOf':[{'type':'string'},{'type':'null'}]}", ALL },
		{ "{'anyOf':[{'type':'string'},{}]}", 0 },
		{ "{'oneOf':[{'type':'string'}]}", GEMINI },
		{ "{'allOf':[{'type':'string'}]}", ANTHROPIC },
		{ "{'type':'object'}", GEMINI },
		{ "{'type':'object','additionalProperties':{'if':{}}}", 0 },
		{ "{'type':'object','additionalProperties':false,'properties':{'b':{'type':'null'}}}",
		  ANTHROPIC | GEMINI },
		{ "{'type':'string','':1}", 0 },
		{ "true", 0 },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (who_enforces_property(cases[i].property, "") != cases[i].expected)
			fail_msg("wrong verdict on %s", cases[i].property);
}

TEST(the_root)
{
	assert_int_equal(who_enforces("{'type':'array','items':{'type':'string'}}"),
			 ANTHROPIC | GEMINI);
}

TEST(references)
{
	const char *reference = "{'$ref':'#/$defs/d'}";

	assert_int_equal(who_enforces_property(reference, "'d':{'type':'string'}"), ALL);
	assert_int_equal(who_enforces_property(reference, "'d':{'not':{}}"), 0);
	assert_int_equal(who_enforces_property(reference, "'d':{'$ref':'#/$defs/d'}"), OPENAI);
	assert_int_equal(who_enforces_property("{'type':'array','items':{'$ref':'#'}}", ""),
			 OPENAI);
	assert_int_equal(who_enforces_property("{'$ref':'other.json'}", ""), 0);
	assert_int_equal(who_enforces_property("{'$ref':'#','title':'t'}", ""), 0);
}

TEST(references_that_double_at_each_level)
{
	AUTO_BUF struct buf definitions = { 0 };

	for (int i = 0; i < 30; i++)
		buf_printf(&definitions,
			   "'%d':{'anyOf':[{'$ref':'#/$defs/%d'},{'$ref':'#/$defs/%d'}]},", i,
			   i + 1, i + 1);
	buf_puts(&definitions, "'30':{'type':'string'}");
	assert_int_equal(who_enforces_property("{'$ref':'#/$defs/0'}", definitions.data), OPENAI);
}

TEST(depth)
{
	AUTO_FREE char *schema = xstrdup("{'type':'string'}");

	for (int levels = 2; levels <= 11; levels++) {
		AUTO_FREE char *inner = schema;

		schema = holding(inner, "");
		assert_int_equal(who_enforces(schema), levels <= 10 ? ALL : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keywords),
		cmocka_unit_test(the_root),
		cmocka_unit_test(references),
		cmocka_unit_test(references_that_double_at_each_level),
		cmocka_unit_test(depth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
