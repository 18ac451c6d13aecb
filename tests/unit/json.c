#include "json/json.h"

#include "base/text.h"
#include "json/locate.h"
#include "json/pool.h"
#include "unit.h"

static cJSON *parse(const char *text, enum json_flags flags)
{
	struct error why;
	cJSON *value = json_parse(text, strlen(text), flags, &why);

	if (!value)
		fail_msg("%s: %s", text, why.text);
	return value;
}

static void assert_prints(const char *text, const char *expected)
{
	AUTO_JSON cJSON *value = parse(text, JSON_STRICT);
	AUTO_FREE char *printed = json_print(value);

	assert_string_equal(printed, expected);
}

TEST(values_come_out_as_they_went_in)
{
	static const char *const texts[] = {
		"[9007199254740993,5000000000000001,0.30000000000000004,1e400,1.0,-0,1E-7]",
		"{\"path\":1,\"PATH\":2,\"path\\u0000x\":\"a\\u0000b\"}",
		"\"\\u2028\\u2029\\u001b\\u007f\\u009b\\n\\t\\\"\\\\\"",
		"[true,false,null,{},[],\"é😀\",\"12\"]",
		"7",
	};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_prints(texts[i], texts[i]);
}

TEST(escapes_are_decoded_in_keys_and_values)
{
	assert_prints("{\"\\u0061\\/\":\"\\b\\f\\r\\u00e9\\u20ACz\"}",
		      "{\"a/\":\"\\u0008\\u000c\\ré€z\"}");
}

TEST(a_packed_value_takes_at_most_six_times_its_text)
{
	static const char *const texts[] = { "[0,0,0,0]", "[[[[]]]]", "[10,\"\",{}]",
					     "{\"\":{\"\":0}}" };
	AUTO_BUF struct buf block = { 0 };
	struct json_problem problem;

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		size_t length = strlen(texts[i]);

		assert_non_null(json_parse_packed(&block, texts[i], length, JSON_STRICT, &problem));
		assert_in_range(block.length, 1, 6 * (length + 1));
	}
}

TEST(surrogates_pair_up_or_are_replaced)
{
	assert_prints("\"\\ud83d\\ude00\"", "\"😀\"");
	assert_prints("\"\\ud83dx\\ude00\\ud83d\"", "\"\uFFFDx\uFFFD\uFFFD\"");
}

TEST(what_is_not_json_is_refused_with_its_place)
{
	static const char *const cases[][2] = {
		{ "01", "column 1: not a JSON number" },
		{ "[1.]", "column 2: not a JSON number" },
		{ "-.5", "not a JSON number" },
		{ "1e", "not a JSON number" },
		{ "[NaN]", "column 2: JSON has no NaN" },
		{ "{\"a\": None}", "write true, false or null" },
		{ "```json\n1\n```", "code fence" },
		{ "{}\n{}", "line 2, column 1: a second value" },
		{ "\"a\\uZZZZ\"", "column 3: bad escape" },
		{ "\"a\tb\"", "control character" },
		{ "\"\xE9\"", "not UTF-8" },
		{ "\"\xC0\x80\"", "not UTF-8" },
		{ "\"\xFF"
		  "1\"",
		  "not UTF-8" },
		{ "{\"a\":1}garbage", "column 8" },
		{ "{\"a\":1} 2", "column 9: a second value" },
		{ "[1 2]", "column 4: unexpected" },
		{ "{\"a\":1,\"a\":2}", "\"a\" appears twice" },
		{ "{1:2}", "the key 1 needs double quotes" },
		{ "{\n\"a\":1,\n}", "line 3, column 1: JSON allows no comma" },
		{ "{{\"a\":1}}", "column 2: unexpected" },
		{ "[1 2] // note", "column 7: JSON has no comments" },
		{ "{\"a\":1,\n\"a\":2}", "line 2: the key \"a\" appears twice" },
		{ "[1,2,]", "column 6: JSON allows no comma" },
		{ "{\n\"a\":1\n\"b\":2}", "line 3, column 1: unexpected" },
		{ "{\"a\":[1", "ends before its brackets" },
		{ "{} // note", "no comments" },
		{ " ", "empty" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct error why;

		assert_null(json_parse(cases[i][0], strlen(cases[i][0]), JSON_STRICT, &why));
		assert_contains(why.text, cases[i][1]);
	}
}

TEST(a_repeated_key_is_found_among_many)
{
	AUTO_BUF struct buf text = { 0 };
	struct error why;

	for (int i = 0; i < 1000; i++)
		buf_printf(&text, "%c\"k%d\":0", i ? ',' : '{', i);
	buf_puts(&text, ",\"k500\":0}");
	assert_null(json_parse(text.data, text.length, JSON_STRICT, &why));
	assert_contains(why.text, "\"k500\" appears twice");
}

TEST(nesting_is_limited_with_room_for_an_envelope)
{
	char text[2 * (JSON_DEPTH_MAX + 1)];
	struct error why;

	memset(text, '[', sizeof text / 2);
	memset(text + sizeof text / 2, ']', sizeof text / 2);
	AUTO_JSON cJSON *at_limit = json_parse(text + 1, sizeof text - 2, JSON_STRICT, &why);
	AUTO_JSON cJSON *wrapped = json_parse(text, sizeof text, JSON_ENVELOPE, &why);

	assert_non_null(at_limit);
	assert_non_null(wrapped);
	assert_null(json_parse(text, sizeof text, JSON_STRICT, &why));
	assert_contains(why.text, "512 levels");
}

TEST(integers_are_exact_or_absent)
{
	AUTO_JSON cJSON *value = parse("{\"big\":9007199254740993,\"real\":3.0,\"power\":1e3,"
				       "\"half\":0.5,\"huge\":9223372036854775808,\"text\":\"1\"}",
				       JSON_STRICT);

	assert_int_equal(json_get_integer(value, "big", -1), 9007199254740993);
	assert_int_equal(json_get_integer(value, "real", -1), 3);
	assert_int_equal(json_get_integer(value, "power", -1), 1000);
	assert_int_equal(json_get_integer(value, "half", -1), -1);
	assert_int_equal(json_get_integer(value, "huge", -1), -1);
	assert_int_equal(json_get_integer(value, "text", -1), -1);
	assert_int_equal(json_get_integer(value, "BIG", -1), -1);
}

TEST(any_bytes_make_a_string)
{
	AUTO_JSON cJSON *value = json_from_bytes("a\0\xFF\xC0\x80é\0", 8);
	AUTO_FREE char *printed = json_print(value);
	AUTO_BUF struct buf bytes = { 0 };

	assert_string_equal(printed, "\"a\\u0000\uFFFD\uFFFD\uFFFDé\\u0000\"");
	json_unpack(&bytes, "a" JSON_NUL "b");
	assert_int_equal(bytes.length, 3);
	assert_memory_equal(bytes.data, "a\0b", 3);
}

TEST(fragments_join_into_whole_characters)
{
	static const char *const steps[][2] = {
		{ "\"a\\ud83d\"", "a" },
		{ "\"\\ude00\xE2\"", "a😀" },
		{ "\"\x82\"", "a😀" },
		{ "\"\xAC\\u0000\\ud83d\"", "a😀€" JSON_NUL },
	};
	AUTO_BUF struct buf text = { 0 }, pending = { 0 };

	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		AUTO_JSON cJSON *fragment = parse(steps[i][0], JSON_FRAGMENTS);

		json_join_fragment(&text, &pending, json_string(fragment));
		assert_string_equal(text.data, steps[i][1]);
	}
	json_join_fragment(&text, &pending, NULL);
	assert_string_equal(text.data, "a😀€" JSON_NUL UTF8_REPLACEMENT);
}

/* The sanitizers see a leak or a second free. */
TEST(a_pool_frees_what_is_made_in_it_and_nothing_else)
{
	struct error why;
	AUTO_JSON cJSON *older = cJSON_CreateString("older");
	AUTO_FREE char *large = xasprintf("%100000s", "");
	AUTO_BUF struct buf taken = { 0 }, text = { 0 };

	buf_puts(&taken, "taken");
	json_pool_open();
	cJSON *list = json_parse("[1,\"parsed\"]", strlen("[1,\"parsed\"]"), JSON_STRICT, &why);

	json_add_borrowed(list, NULL, older);
	json_add_buf(list, NULL, &taken);
	cJSON_Delete(cJSON_CreateString(large));
	json_write(&text, list);
	json_pool_close();
	assert_string_equal(text.data, "[1,\"parsed\",\"older\",\"taken\"]");
	assert_string_equal(json_string(older), "older");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_come_out_as_they_went_in),
		cmocka_unit_test(escapes_are_decoded_in_keys_and_values),
		cmocka_unit_test(a_packed_value_takes_at_most_six_times_its_text),
		cmocka_unit_test(surrogates_pair_up_or_are_replaced),
		cmocka_unit_test(what_is_not_json_is_refused_with_its_place),
		cmocka_unit_test(a_repeated_key_is_found_among_many),
		cmocka_unit_test(nesting_is_limited_with_room_for_an_envelope),
		cmocka_unit_test(integers_are_exact_or_absent),
		cmocka_unit_test(any_bytes_make_a_string),
		cmocka_unit_test(fragments_join_into_whole_characters),
		cmocka_unit_test(a_pool_frees_what_is_made_in_it_and_nothing_else),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
