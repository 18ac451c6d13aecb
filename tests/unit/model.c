/* Resolving a model: its server, its key and its price. */
#include "provider/model.h"

#include <stdlib.h>

#include "base/text.h"
#include "provider/api.h"
#include "provider/prices.h"
#include "unit.h"

static struct error why;

static struct provider_config config_of(const char *settings)
{
	AUTO_FREE char *text = xasprintf("[{\"source\": \"test\", \"settings\": %s}]", settings);

	return (struct provider_config){ json_parse(text, strlen(text), JSON_STRICT, &why) };
}

static int empty_environment(void **state __attribute__((unused)))
{
	clear_environment();
	return setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
}

TEST(a_refreshed_key_replaces_the_old_one_and_both_are_masked)
{
	struct provider_config config =
		config_of("{\"providers\": {\"openai\": {\"key_command\": \"echo $NEXT\"}}}");
	AUTO_JSON cJSON *layers __attribute__((unused)) = config.layers;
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

/* Replaces the environment by NAME=VALUE words. */
static void set_environment(const char *words)
{
	AUTO_FREE char *copy = xstrdup(words);

	empty_environment(NULL);
	for (char *rest = copy, *value; (value = strsep(&rest, " ")) && *value;) {
		const char *name = strsep(&value, "=");

		setenv(name, value, 1);
	}
}

#define AWS "AWS_BEARER_TOKEN_BEDROCK=k AWS_REGION="
#define GOOGLE "GOOGLE_OAUTH_ACCESS_TOKEN=k GOOGLE_CLOUD_PROJECT="

TEST(a_model_has_its_server_and_api_from_its_name_and_the_environment)
{
	static const char *const cases[][4] = {
		{ "bedrock/us.anthropic.claude-x", AWS "us-gov-west-1\r", "anthropic",
		  "https://bedrock-runtime.us-gov-west-1.amazonaws.com/anthropic/v1" },
		{ "bedrock/anthropic.claude-x", AWS "eu-west-1", "anthropic",
		  "https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1" },
		{ "bedrock/us.openai.gpt-6-sol", AWS " AWS_DEFAULT_REGION=us-east-1", "responses",
		  "https://bedrock-runtime.us-east-1.amazonaws.com/openai/v1" },
		{ "bedrock/qwen.q", AWS " AWS_ENDPOINT_URL_BEDROCK_RUNTIME=http://gate", "chat",
		  "http://gate/openai/v1" },
		{ "vertex/gemini-x", GOOGLE "a.com:p", "gemini",
		  "https://aiplatform.googleapis.com/v1beta1/projects/a.com:p/locations/global/publishers/google" },
		{ "vertex/claude-x", GOOGLE "p GOOGLE_CLOUD_LOCATION=eu CLOUD_ML_REGION=us-east5",
		  "anthropic",
		  "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic" },
		{ "azure/My-Claude", "ANTHROPIC_FOUNDRY_RESOURCE=r ANTHROPIC_FOUNDRY_API_KEY=k",
		  "anthropic", "https://r.services.ai.azure.com/anthropic/v1" },
		{ "gemini/gemini-pro-latest", "GEMINI_API_KEY=k", "gemini",
		  "https://generativelanguage.googleapis.com/v1beta" },
		{ "gemini/gemini-pro-latest",
		  "GEMINI_API_KEY=k GOOGLE_GEMINI_BASE_URL=http://gate/v1/", "gemini",
		  "http://gate/v1beta" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(model_release) struct model model = { .id = cases[i][0] };

		set_environment(cases[i][1]);
		assert_int_equal(model_resolve(&model, &why), 0);
		assert_string_equal(model.provider->api->name, cases[i][2]);
		assert_string_equal(model.base_url, cases[i][3]);
	}
}

TEST(no_variable_leads_a_credential_to_another_server)
{
	static const char *const cases[][3] = {
		{ "bedrock/m", AWS "s3", "AWS_REGION is not" },
		{ "bedrock/m", AWS "s3-us-west-2", "AWS_REGION is not" },
		{ "bedrock/m", AWS "us-east-1.example.com/", "AWS_REGION is not" },
		{ "bedrock/m", AWS "x@example.com#us-east-1", "AWS_REGION is not" },
		{ "bedrock/m", AWS, "needs a region; set AWS_REGION" },
		{ "bedrock/m", "AWS_REGION=us-east-1", "set AWS_BEARER_TOKEN_BEDROCK, or" },
		{ "bedrock/m", "AWS_REGION=us-east-1 AWS_ACCESS_KEY_ID=a",
		  "AWS_SECRET_ACCESS_KEY" },
		{ "vertex/m", GOOGLE "p GOOGLE_CLOUD_LOCATION=example.com/",
		  "GOOGLE_CLOUD_LOCATION is not" },
		{ "vertex/m", GOOGLE "p/../q", "GOOGLE_CLOUD_PROJECT is not" },
		{ "vertex/m", GOOGLE "..", "GOOGLE_CLOUD_PROJECT is not" },
		{ "azure/claude", "ANTHROPIC_FOUNDRY_RESOURCE=example.com/", "RESOURCE is not" },
		{ "azure/claude", "ANTHROPIC_FOUNDRY_RESOURCE=r AZURE_OPENAI_API_KEY=k",
		  "needs a key" },
		{ "azure/m", "AZURE_OPENAI_ENDPOINT=http://r ANTHROPIC_FOUNDRY_API_KEY=k",
		  "needs a key" },
		{ "bedrock/m",
		  "AGENT_BASE_URL=http://other AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b",
		  "from AWS_ACCESS_KEY_ID, is not sent" },
		{ "vertex/m", "AGENT_BASE_URL=http://other", "from key_command, is not sent" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		set_environment(cases[i][1]);
		AUTO(model_release)
		struct model model = { .id = cases[i][0], .base_url = getenv("AGENT_BASE_URL") };

		assert_int_equal(model_resolve(&model, &why), -1);
		assert_int_equal(why.fault, FAULT_BAD_CONFIG);
		assert_contains(why.text, cases[i][2]);
	}
}

/* The signature is the one that botocore 1.45.9 makes. */
TEST(a_request_is_signed_as_aws_does_it)
{
	struct aws_credentials credentials = { "ID", "secret", "to/ken" };
	struct aws_request request = { "bedrock", "us-east-1", "https://h:8443/a:b?z=1&a=%2F",
				       &(struct buf){ .data = "{}", .length = 2 }, 1700000000 };
	AUTO_STRINGS struct strings headers = { 0 };

	aws_sign(&credentials, &request, &headers);
	assert_string_equal(headers.items[0],
			    "Authorization: AWS4-HMAC-SHA256 "
			    "Credential=ID/20231114/us-east-1/bedrock/aws4_request, "
			    "SignedHeaders=host;x-amz-date;x-amz-security-token, Signature="
			    "00cb6125e904463433c80dfa94a3bdf01ead1b1d91d5a06b49d6232da6ed9bc7");
	assert_string_equal(headers.items[1], "X-Amz-Date: 20231114T221320Z");
	assert_string_equal(headers.items[2], "X-Amz-Security-Token: to/ken");
}

TEST(a_key_command_may_print_aws_credentials)
{
	struct provider_config config =
		config_of("{\"providers\": {\"bedrock\": {\"key_command\": \"echo $NEXT\"}}}");
	AUTO_JSON cJSON *layers __attribute__((unused)) = config.layers;
	AUTO(model_release) struct model model = { .id = "bedrock/m", .config = &config };

	set_environment(
		"AWS_REGION=us-east-1 NEXT={\"AccessKeyId\":\"a\",\"SecretAccessKey\":\"one\"}");
	assert_int_equal(model_resolve(&model, &why), 0);
	assert_null(model.key);
	setenv("NEXT",
	       "{\"AccessKeyId\": \"b\", \"SecretAccessKey\": \"two\", \"SessionToken\": \"t\"}",
	       1);
	assert_int_equal(model_refresh_key(&model, &why), 1);
	setenv("NEXT", "{\"SecretAccessKey\": three}", 1);
	assert_int_equal(model_refresh_key(&model, &why), -1);
	assert_null(strstr(why.text, "three"));
	assert_string_equal(model.aws.secret, "two");
	assert_true(strings_contain(&model.secrets, "one") && strings_contain(&model.secrets, "t"));
}

/* As a multiple of the maker's price, so that the test outlasts a change of price. */
TEST(a_cloud_or_a_gateway_borrows_the_makers_price)
{
	static const struct {
		const char *id, *environment, *maker;
		double factor;
	} cases[] = {
		{ "azure/gpt-6.2-sol", "", "openai/gpt-6.2-sol", 1 },
		{ "azure/Claude-Sonnet-5-6", "", "anthropic/claude-sonnet-5-6", 1 },
		{ "gemini/models/gemini-4-neon", "", "gemini/gemini-4-neon", 1 },
		{ "compat/anthropic/claude-opus-5.6", "", "anthropic/claude-opus-5-6", 1 },
		{ "bedrock/global.openai.gpt-6.3-astra", "", "openai/gpt-6.3-astra", 1 },
		{ "bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0", "",
		  "anthropic/claude-haiku-4-5", 1.1 },
		{ "vertex/claude-haiku-4-5@20251001", "", "anthropic/claude-haiku-4-5", 1 },
		{ "vertex/gemini-4-neon", "GOOGLE_CLOUD_LOCATION=eu", "gemini/gemini-4-neon", 1.1 },
		{ "llamacpp/gpt-4o", "", "openai/gpt-4o", 0 },
		{ "compat/deepseek-r1", "", "deepseek/deepseek-r1", 0 },
		{ "compat/-v1", "", "openai/gpt-4o", 0 },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(model_release)
		struct model model = { .id = cases[i].id, .key_can_wait = true };
		AUTO_JSON cJSON *facts = prices_find_exact(cases[i].maker, NULL);

		set_environment(cases[i].environment);
		model_resolve(&model, &why);
		assert_true(model.price.usual.output ==
			    cases[i].factor * prices_today(facts, 1).usual.output);
	}
}

TEST(the_working_window_ends_at_a_price_step_that_leaves_room)
{
	struct provider_config config = config_of(
		"{\"prices\": {\"anthropic/claude-haiku-5-5\": {\"context_window\": 500000}}}");
	AUTO_JSON cJSON *layers __attribute__((unused)) = config.layers;
	AUTO(model_release) struct model model = { .id = "anthropic/claude-haiku-5-5" };
	AUTO(model_release) struct model configured = { .id = model.id, .config = &config };

	set_environment("ANTHROPIC_API_KEY=k");
	assert_int_equal(model_resolve(&model, &why) + model_resolve(&configured, &why), 0);
	assert_int_equal(model_working_window(&model, 50000), 100000);
	assert_int_equal(model_working_window(&model, 50001), 1000000);
	assert_int_equal(model_working_window(&configured, 0), 500000);
}

TEST(a_price_flag_has_two_to_four_rates_and_a_model)
{
	static const char *const refused[] = { "",     "3",	"3,",	    "3,15,",  "1,2,3,4,5",
					       "-1,2", "nan,1", "3,15 USD", "m=3,15", "1e9,1" };
	AUTO_JSON cJSON *prices = cJSON_CreateObject();

	assert_int_equal(prices_add_flag(prices, "$3, $15", "a/b", &why), 0);
	assert_int_equal(prices_add_flag(prices, "c/d=1,2,0.5,4", NULL, &why), 0);
	assert_true(prices_today(json_get(prices, "a/b"), 1).usual.output == 15);
	assert_true(prices_today(json_get(prices, "c/d"), 1).usual.cache_read == 0.5);
	assert_int_equal(prices_add_flag(prices, "3,15", NULL, &why), -1);
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_int_equal(prices_add_flag(prices, refused[i], "a/b", &why), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refreshed_key_replaces_the_old_one_and_both_are_masked),
		cmocka_unit_test(a_model_has_its_server_and_api_from_its_name_and_the_environment),
		cmocka_unit_test(no_variable_leads_a_credential_to_another_server),
		cmocka_unit_test(a_request_is_signed_as_aws_does_it),
		cmocka_unit_test(a_key_command_may_print_aws_credentials),
		cmocka_unit_test(a_cloud_or_a_gateway_borrows_the_makers_price),
		cmocka_unit_test(the_working_window_ends_at_a_price_step_that_leaves_room),
		cmocka_unit_test(a_price_flag_has_two_to_four_rates_and_a_model),
	};

	return cmocka_run_group_tests(tests, empty_environment, NULL);
}
