/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part) \
	do { \
		if (!strstr(text, part)) \
			fail_msg("\"%s\" lacks \"%s\"", text, part); \
	} while (0)

/* cmocka looks for its output format in the environment again after each test. */
static inline void clear_environment(void)
{
	if (strcmp(getenv("CMOCKA_MESSAGE_OUTPUT") ?: "", "TAP") == 0)
		cmocka_set_message_output(CM_OUTPUT_TAP);
	clearenv();
}
