#include "run/non_answer.h"

#include <string.h>

#include "unit.h"

static void announcements_are_found(void **state)
{
	static const struct {
		enum announcement kind;
		const char *text;
	} cases[] = {
		{ ANNOUNCEMENT_COLON, "I see the layout. Now let me create the file:" },
		{ ANNOUNCEMENT_COLON, "Done with a.c.\n\n**Next, the second file:**\n" },
		{ ANNOUNCEMENT_COLON, "Ahora voy a crear el archivo:" },
		{ ANNOUNCEMENT_SENTENCE, "I will now look at the tests." },
		{ ANNOUNCEMENT_SENTENCE, "That failed. Okay, let’s check src/main.c first..." },
		{ ANNOUNCEMENT_SENTENCE, "The bug is in sum().\nI'll fix it" },
		{ ANNOUNCEMENT_NONE, "" },
		{ ANNOUNCEMENT_NONE, "42" },
		{ ANNOUNCEMENT_NONE, "I fixed the test. Let me know if you need more." },
		{ ANNOUNCEMENT_NONE, "It works. I'll add more tests if you want them." },
		{ ANNOUNCEMENT_NONE, "Let me check the file. It has 3 lines." },
		{ ANNOUNCEMENT_NONE, "I will leave the rest as it is." },
		{ ANNOUNCEMENT_NONE, "Here is the loop:\nfor item in items:" },
		{ ANNOUNCEMENT_NONE, "The changes are these:\n- a.c\n- b.c" },
		{ ANNOUNCEMENT_NONE, "Shall I run the tests?" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (non_answer_find_announcement(cases[i].text) != cases[i].kind)
			fail_msg("%s", cases[i].text);
}

static void calls_written_as_text_are_found(void **state)
{
	static const char list[] = "[{\"name\": \"write_file\"}]";
	static const struct {
		bool is_call;
		const char *text;
	} cases[] = {
		{ true,
		  "I will add it.\n\n<function=write_file>\n<parameter=path>\nx\n</function>" },
		{ true, "Adding it. <tool_call>{\"name\": \"write_file\"}</tool_call>" },
		{ true, "So:\n<function_calls>\n<invoke name=\"write_file\">" },
		{ true, "So:\n```json\n{\"name\": \"write_file\", \"arguments\": {}}\n```\n" },
		{ true, "<tool_call>anything" },
		{ false, "The parser looks for `<function=write_file>`." },
		{ false, "It prints:\n```\n<tool_call>write_file\n```\nThat is the bug." },
		{ false, "Servers use a <tool_call> tag." },
		{ false, "{\"name\": \"Ada\", \"arguments\": {}}" },
	};
	struct error why;
	AUTO_JSON cJSON *tools = json_parse(list, strlen(list), JSON_STRICT, &why);

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (non_answer_is_markup(cases[i].text, tools, false) != cases[i].is_call)
			fail_msg("%s", cases[i].text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(announcements_are_found),
		cmocka_unit_test(calls_written_as_text_are_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
