/* The filter: forwards a stream, and confirms or overrules its result. */
#include "store/cache.h"
#include "validate/validate.h"

/* Reads to the end, and keeps the schema that is then in force, if any. */
static int read_stream(struct filter *filter, cJSON **in_force, struct error *why)
{
	int got;

	while ((got = filter_next(filter, why)) > 0) {
		struct event *event = &filter->input.current;

		if (!event_is(event, "options") || !json_get(event->json, "schema"))
			continue;
		json_release(in_force);
		*in_force = json_take(event->json, "schema");
		if (cJSON_IsNull(*in_force))
			json_release(in_force);
	}
	return got < 0 ? -1 : filter_need_result(filter, why);
}

/* Leaves the parsed value in the result's `output`, if it is valid. */
static int check_output(struct schema *schema, cJSON *result, bool is_parsed, struct error *why)
{
	const cJSON *output = json_get(result, "output");
	AUTO_FAULTS struct schema_faults faults = { 0 };
	AUTO_BUF struct buf reasons = { 0 };
	cJSON *parsed = NULL;
	int valid;

	if (!output)
		return error_set(why, FAULT_STRUCTURED_OUTPUT_INVALID, "the result has no output");
	if (is_parsed || !cJSON_IsString(output))
		valid = schema_validate(schema, output, &faults, why);
	else
		valid = schema_read_answer(schema, output->valuestring, &parsed, &faults, why);
	if (parsed)
		cJSON_ReplaceItemInObjectCaseSensitive(result, "output", parsed);
	if (valid != 0)
		return valid;
	schema_faults_describe(&reasons, &faults, "; ");
	return error_set(why, FAULT_STRUCTURED_OUTPUT_INVALID,
			 "the answer does not match the schema: %s", buf_text(&reasons));
}

static void note_verified(cJSON *result)
{
	if (result_is_structured(result))
		return;
	cJSON *verified = json_take(result, "verified");

	if (!cJSON_IsArray(verified)) {
		cJSON_Delete(verified);
		verified = cJSON_CreateArray();
	}
	json_add_string(json_add_object(verified, NULL), "kind", "schema");
	json_add(result, "verified", verified);
}

static struct schema *compile_own(const cJSON *in_force, const struct schema_options *options,
				  struct error *why)
{
	if (!in_force) {
		error_set(why, FAULT_BAD_INVOCATION,
			  "no schema; name its file, or give agent-prompt --schema");
		return NULL;
	}
	struct schema *schema = schema_compile(in_force, options, why);

	if (!schema)
		error_prefix(why, "the stream's schema");
	return schema;
}

int validate_stream(struct filter *filter, const char *schema_path,
		    const struct schema_options *options)
{
	AUTO_JSON cJSON *in_force = NULL;
	AUTO_SCHEMA struct schema *schema = NULL;
	struct error why;

	/* The schema is loaded first, so that a bad one ends the pipeline before any request. */
	if (schema_path && !(schema = schema_load(schema_path, options, &why)))
		return filter_fail(filter, &why);
	if (read_stream(filter, &in_force, &why) < 0)
		return filter_fail(filter, &why);
	if (filter_input_failed(filter))
		return filter_pass_result(filter);
	if (!schema && !(schema = compile_own(in_force, options, &why)))
		return filter_fail(filter, &why);

	cJSON *result = filter->held.json;

	if (check_output(schema, result, in_force || result_is_structured(result), &why) < 0) {
		cache_reject_result(result);
		return filter_fail(filter, &why);
	}
	note_verified(result);
	return filter_finish(filter, result);
}
