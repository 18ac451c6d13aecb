/* The official JSON Schema test suite, in one process. Each schema is also tried as its bundle. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "schema/schema.h"
#include "unit.h"

#define SUITE "../shared/data/json-schema-test-suite"

struct tally {
	size_t passed, failed;
};

static const char *const dirs[] = {
	[DRAFT_2020_12] = "draft2020-12",
	[DRAFT_2019_09] = "draft2019-09",
	[DRAFT_7] = "draft7",
	[DRAFT_6] = "draft6",
	[DRAFT_4] = "draft4",
};

/* NULL if the verdict is right and, where it is no, has its reasons. */
static const char *check(struct schema *schema, const cJSON *test, struct error *why)
{
	AUTO_FAULTS struct schema_faults faults = { 0 };
	int verdict = schema ? schema_validate(schema, json_get(test, "data"), &faults, why) : -1;

	if (verdict < 0)
		return why->text;
	if (verdict != json_get_bool(test, "valid"))
		return "wrong verdict";
	if ((faults.count == 0) != verdict || (!verdict && strstr(faults.items[0].reason, "limit")))
		return "no reason given";
	return NULL;
}

static void run_group(const char *path, const cJSON *group, const struct schema_options *options,
		      struct tally *tally)
{
	struct schema_options bare = { .assert_format = options->assert_format };
	struct error why;
	AUTO_SCHEMA struct schema *schema =
		schema_compile(json_get(group, "schema"), options, &why);
	AUTO_JSON cJSON *bundle = schema ? schema_bundle(schema) : NULL;
	AUTO_SCHEMA struct schema *bundled = bundle ? schema_compile(bundle, &bare, &why) : NULL;

	JSON_EACH(test, json_get(group, "tests")) {
		const char *own = check(schema, test, &why);
		const char *problem = own ?: check(bundled, test, &why);

		tally->passed += !problem;
		tally->failed += problem != NULL;
		if (problem && !strstr(path, "draft7/optional/content.json"))
			printf("# %s: %s: %s: %s%s\n", path + strlen(SUITE "/tests/"),
			       json_get_string(group, "description"),
			       json_get_string(test, "description"),
			       own ? "" : "bundled: ", problem);
	}
}

static void need_suite(void)
{
	if (access(SUITE, R_OK) == 0)
		return;
	if (*(getenv("REQUIRE_TEST_DATA") ?: ""))
		fail_msg("%s is absent", SUITE);
	printf("# %s is absent\n", SUITE);
	skip();
}

static struct tally run_files(const char *label, const char *wildcard, bool assert_format)
{
	char *resolve[] = { "http://localhost:1234/=" SUITE "/remotes", NULL };
	struct tally tally = { 0 };

	need_suite();
	for (size_t draft = 0; draft < COUNT_OF(dirs); draft++) {
		struct schema_options options = { (enum schema_draft)draft,
						  { resolve, 1 },
						  assert_format,
						  .locate_keywords = true };
		AUTO_FREE char *pattern = xasprintf(SUITE "/tests/%s/%s", dirs[draft], wildcard);
		AUTO(globfree) glob_t files = { 0 };

		assert_int_equal(glob(pattern, 0, NULL, &files), 0);
		for (size_t i = 0; i < files.gl_pathc; i++) {
			struct error why;
			AUTO_JSON cJSON *groups = json_load(files.gl_pathv[i], &why);

			if (!groups)
				fail_msg("%s", why.text);
			JSON_EACH(group, groups)
				run_group(files.gl_pathv[i], group, &options, &tally);
		}
	}
	printf("# JSON Schema test suite, %s: %zu of %zu\n", label, tally.passed,
	       tally.passed + tally.failed);
	return tally;
}

TEST(every_required_test_passes)
{
	struct tally tally = run_files("required", "*.json", false);

	assert_int_equal(tally.failed, 0);
	assert_int_equal(tally.passed, 4942);
}

TEST(optional_tests_pass_but_for_asserting_content)
{
	struct tally tally = run_files("optional", "optional/*.json", false);

	/* Draft 7 lets a validator decode contentEncoding and contentMediaType. We do not. */
	assert_int_equal(tally.failed, 4);
}

TEST(every_format_test_passes)
{
	assert_int_equal(run_files("formats", "optional/format/*.json", true).failed, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_required_test_passes),
		cmocka_unit_test(optional_tests_pass_but_for_asserting_content),
		cmocka_unit_test(every_format_test_passes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
