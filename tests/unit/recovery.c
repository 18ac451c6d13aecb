#include <stdlib.h>

#include "base/text.h"
#include "provider/client.h"
#include "provider/tool_schema.h"
#include "unit.h"

static cJSON *parse(const char *text)
{
	struct error why;
	cJSON *value = json_parse(text, strlen(text), JSON_STRICT, &why);

	assert_non_null(value);
	return value;
}

TEST(errors_are_recognised)
{
	static const struct {
		long status;
		const char *body;
		enum fault fault;
		bool retryable;
		enum blame blame;
		unsigned features;
	} cases[] = {
		{ 429, "Request too large for gpt on tokens per min", FAULT_CONTEXT_OVERFLOW },
		{ 200, "rate_limit_exceeded: Request too large for gpt", FAULT_CONTEXT_OVERFLOW },
		{ 413, "<html>nginx</html>", FAULT_CONTEXT_OVERFLOW, false, BLAME_BYTES },
		{ 400, "prompt too long; exceeded max", FAULT_CONTEXT_OVERFLOW },
		{ 400, "Input is too long for requested model.", FAULT_CONTEXT_OVERFLOW },
		{ 400, "This model's maximum prompt length is 131072", FAULT_CONTEXT_OVERFLOW },
		{ 400, "the input length exceeds the context length", FAULT_CONTEXT_OVERFLOW },
		{ 400, "exceeds the maximum allowed input length", FAULT_CONTEXT_OVERFLOW },
		{ 429, "Too many tokens for this context length", FAULT_RATE_LIMITED, true },
		{ 400, "You have reached your specified API usage limits", FAULT_QUOTA_EXHAUSTED },
		{ 400, "tool_use_failed", FAULT_PROVIDER_ERROR, true },
		{ 200, "invalid_request_error, tool_use_failed", FAULT_PROVIDER_ERROR, true },
		{ 529, "", FAULT_RATE_LIMITED, true },
		{ 503, "Loading model", FAULT_RATE_LIMITED, true },
		{ 200, "overloaded_error", FAULT_RATE_LIMITED, true },
		{ 500, "could not pull the image", FAULT_PROVIDER_ERROR, true },
		{ 500, "image input is not supported", FAULT_PROVIDER_ERROR, false, BLAME_IMAGE },
		{ 404, "No endpoints support image input", FAULT_PROVIDER_ERROR, false,
		  BLAME_IMAGE },
		{ 400, "unknown variant `image_url`", FAULT_PROVIDER_ERROR, false, BLAME_IMAGE },
		{ 400, "size for many-image requests", FAULT_PROVIDER_ERROR, false,
		  BLAME_IMAGE_COUNT },
		{ 400, "must be verified to generate reasoning summaries", FAULT_PROVIDER_ERROR,
		  .features = FEATURE_SUMMARIES },
		{ 500, "Conversation roles must alternate", FAULT_PROVIDER_ERROR,
		  .features = FEATURE_USER_AFTER_TOOL },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct error why;
		struct failure got = failure_explain(cases[i].status, cases[i].body, "", &why);

		if (why.fault != cases[i].fault || why.retryable != cases[i].retryable ||
		    got.blame != cases[i].blame || got.features != cases[i].features)
			fail_msg("%s: %s", fault_name(why.fault), why.text);
	}
}

TEST(an_upstream_error_is_unwrapped)
{
	struct error why;

	failure_explain(400,
			"{\"error\": {\"message\": \"Provider returned error\", \"metadata\": "
			"{\"raw\": \"{\\\"error\\\": {\\\"message\\\": \\\"bad tool\\\"}}\"}}}",
			"", &why);
	assert_non_null(strstr(why.text, "(HTTP 400: bad tool)"));
}

TEST(delays_are_read_from_words)
{
	static const struct {
		int64_t ms;
		const char *text;
	} cases[] = {
		{ 12400, "Please try again in 12.4s. Visit" },
		{ 250, "Please try again in 250ms." },
		{ 90500, "Please try again in 1m30.5s" },
		{ 20000, "Please retry after 20 seconds." },
		{ 120000, "Try again in 2 minutes" },
		{ -1, "try again in a moment" },
		{ -1, "try again in 5" },
		{ 1000000000000, "try again in 1e999h" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct error why;

		assert_int_equal(failure_explain(429, cases[i].text, "", &why).retry_after_ms,
				 cases[i].ms);
	}
}

static int64_t plan(const struct retry_policy *policy, struct retry_state *retry, long status,
		    int64_t server_delay_ms)
{
	struct error why;

	failure_explain(status, "", "", &why);
	return retry_plan(policy, retry, server_delay_ms, &why);
}

TEST(an_overload_is_waited_out_for_ten_minutes)
{
	static const int64_t server_delays[] = { -1, 0, 200, 12400, 5 * MINUTE_MS - SECOND_MS };
	const struct retry_policy policy = { .retries = 4, .is_patient = true };

	for (size_t i = 0; i < COUNT_OF(server_delays); i++) {
		struct retry_state retry = { 0 };
		int64_t total = 0;

		for (int64_t delay; (delay = plan(&policy, &retry, 529, server_delays[i])) >= 0;) {
			assert_true(delay >= server_delays[i]);
			total += delay;
		}
		assert_in_range(total, 9 * MINUTE_MS, 11 * MINUTE_MS);
		assert_in_range(retry.attempts, 3, 50);
	}
}

TEST(other_failures_have_their_own_count)
{
	struct retry_policy policy = { .retries = 2, .is_patient = true };
	struct retry_state retry = { 0 };

	for (int i = 0; i < 6; i++)
		assert_true(plan(&policy, &retry, 429, -1) > 0);
	assert_in_range(plan(&policy, &retry, 500, -1), 375, 500);
	assert_true(plan(&policy, &retry, 500, -1) > 0);
	assert_int_equal(plan(&policy, &retry, 500, -1), -1);
}

TEST(schemas_become_portable)
{
	static const char *const cases[][2] = {
		{ "{}", "{'type':'object','properties':{}}" },
		{ "{'oneOf':[{'properties':{'k':{'const':1},'a':{}},'required':['a']},"
		  "{'properties':{'k':{'const':2}}},{'properties':{'k':{'const':3}}}]}",
		  "{'type':'object','properties':{'a':{},"
		  "'k':{'anyOf':[{'const':1},{'const':2},{'const':3}]}}}" },
		{ "{'allOf':[{'$ref':'#/$defs/d'}],'$defs':{'d':{'properties':{'a':{}},'required':['a']}}}",
		  "{'type':'object','properties':{'a':{}},'required':['a'],"
		  "'$defs':{'d':{'properties':{'a':{}},'required':['a']}}}" },
		{ "{'$ref':'#/$defs/d','$defs':{'d':{'$ref':'#/$defs/d'}}}",
		  "{'type':'object','properties':{},'$defs':{'d':{'$ref':'#/$defs/d'}}}" },
		{ "{'properties':{'required':true,'a':{'type':'array','required':true},"
		  "'b':{'type':'array','items':[{}]}}}",
		  "{'type':'object','properties':{'required':true,'a':{'type':'array','items':{}},"
		  "'b':{'type':'array','prefixItems':[{}],'items':{}}}}" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *text = xstrdup(cases[i][0]);

		for (char *quote = text; (quote = strchr(quote, '\''));)
			*quote = '"';
		AUTO_JSON cJSON *original = parse(text), *portable = tool_schema_portable(original);
		AUTO_FREE char *printed = json_print(portable);

		for (char *quote = printed; (quote = strchr(quote, '"'));)
			*quote = '\'';
		assert_string_equal(printed, cases[i][1]);
	}
}

static int refuse_attempt(void *context, const struct request *request, bool is_retry,
			  struct error *why)
{
	const struct client *client = context;
	AUTO_WIRE struct wire_request wire = wire_encode(client->model, request);

	(void)is_retry;
	return error_set(why, FAULT_CANCELLED, "%s", strstr(wire.body.data, "\"messages\""));
}

TEST(a_slow_step_makes_the_cache_last_an_hour)
{
	AUTO(model_release)
	struct model model = { .id = "anthropic/claude-x",
			       .base_url = "http://127.0.0.1:1/v1",
			       .key_can_wait = true };
	AUTO(client_close)
	struct client client = { .model = &model,
				 .before_attempt = refuse_attempt,
				 .context = &client };
	AUTO(conversation_release) struct conversation conversation = { 0 };
	cJSON *task = parse("{\"type\": \"message\", \"role\": \"user\", \"content\": \"hi\"}");
	const struct request request = { &conversation };
	struct reply reply = { 0 };
	struct error why;

	setenv("AGENT_API_KEY", "dummy", 1);
	unsetenv("AGENT_MODEL");
	assert_int_equal(model_resolve(&model, &why), 0);
	assert_int_equal(conversation_add(&conversation, &task, &why), 0);
	AUTO_WIRE struct wire_request wire = wire_encode(&model, &request);

	client_send(&client, &wire, &reply, &why);
	for (int64_t minutes = 4; minutes <= 6; minutes += 2) {
		client.notes->last_accepted_at = clock_ms() - minutes * MINUTE_MS;
		client_send(&client, &wire, &reply, &why);
		assert_non_null(strstr(why.text, minutes == 4 ? "{\"type\":\"ephemeral\"}" :
								"\"ttl\":\"1h\""));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(errors_are_recognised),
		cmocka_unit_test(an_upstream_error_is_unwrapped),
		cmocka_unit_test(delays_are_read_from_words),
		cmocka_unit_test(an_overload_is_waited_out_for_ten_minutes),
		cmocka_unit_test(other_failures_have_their_own_count),
		cmocka_unit_test(schemas_become_portable),
		cmocka_unit_test(a_slow_step_makes_the_cache_last_an_hour),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
