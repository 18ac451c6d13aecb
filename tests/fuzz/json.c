/* Any bytes, as a document and as a string. */
#include "fuzz.h"

static void try_as_string(const char *bytes, size_t length)
{
	AUTO_JSON cJSON *string = json_from_bytes(bytes, length);
	AUTO_BUF struct buf back = { 0 };
	struct error why;

	require_writable(string);
	json_unpack(&back, json_string(string));
	if (text_check(bytes, length, &why) == 0)
		REQUIRE(back.length == length && memcmp(buf_text(&back), bytes, length) == 0);
}

static void try_as_fragments(const cJSON *list)
{
	AUTO_BUF struct buf text = { 0 }, pending = { 0 };
	AUTO_BUF struct buf bytes = { 0 };
	struct error why;

	JSON_EACH(fragment, list)
		if (json_string(fragment))
			json_join_fragment(&text, &pending, json_string(fragment));
	json_join_fragment(&text, &pending, NULL);
	json_unpack(&bytes, buf_text(&text));
	REQUIRE(text_check(buf_text(&bytes), bytes.length, &why) == 0);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	struct error why;
	AUTO_JSON cJSON *strict = json_parse(bytes, length, JSON_STRICT, &why);
	AUTO_JSON cJSON *lenient = json_parse(bytes, length, JSON_FRAGMENTS, &why);

	if (strict) {
		REQUIRE(lenient);
		require_writable(strict);
		json_integer(strict, 0);
		json_double(strict, 0);
	}
	try_as_fragments(lenient);
	try_as_string(bytes, length);
	return 0;
}
