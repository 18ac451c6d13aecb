/* Resolving a model: its server, its key and its price. */
#include "provider/model.h"

#include <stdlib.h>

#include "unit.h"

static struct error why;

static struct provider_config config_of(const char *settings)
{
	AUTO_FREE char *text = xasprintf("[{\"source\": \"test\", \"settings\": %s}]", settings);

	return (struct provider_config){ json_parse(text, strlen(text), JSON_STRICT, &why) };
}

static int empty_environment(void **state __attribute__((unused)))
{
	return clearenv() < 0 ? -1 : setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
}

TEST(a_refreshed_key_replaces_the_old_one_and_both_are_masked)
{
	struct provider_config config =
		config_of("{\"providers\": {\"openai\": {\"key_command\": \"echo $NEXT\"}}}");
	AUTO_JSON cJSON *layers = config.layers;
	AUTO(model_release) struct model model = { .id = "openai/m", .config = &config };
	AUTO_JSON cJSON *text =
		cJSON_CreateString("first-0123456789abcdef second-0123456789abcdef");

	setenv("NEXT", "first-0123456789abcdef", 1);
	assert_int_equal(model_resolve(&model, &why), 0);
	assert_int_equal(model_refresh_key(&model, &why), 0);
	setenv("NEXT", "second-0123456789abcdef", 1);
	assert_int_equal(model_refresh_key(&model, &why), 1);
	setenv("NEXT", "", 1);
	assert_int_equal(model_refresh_key(&model, &why), -1);
	assert_string_equal(model.key, "second-0123456789abcdef");
	model_mask_json(&model, text);
	assert_string_equal(json_string(text), "[hidden key] [hidden key]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_refreshed_key_replaces_the_old_one_and_both_are_masked,
				       empty_environment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
