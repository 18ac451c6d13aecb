#include "exec/totals.h"

#include <inttypes.h>

#include "base/text.h"
#include "client/limits.h"
#include "event/usage.h"

static void add_usage(cJSON *to, const cJSON *other, const char *key)
{
	struct usage sum = { 0 }, part = { 0 };

	usage_read(&sum, json_get(to, key));
	usage_read(&part, json_get(other, key));
	usage_add(&sum, &part);
	json_remove(to, key);
	usage_describe_as(to, key, &sum);
}

static void add_count(cJSON *to, const cJSON *other, const char *key)
{
	int64_t sum = usage_count(to, key) + usage_count(other, key);

	if (!json_get(other, key))
		return;
	json_remove(to, key);
	json_add_integer(to, key, sum);
}

static void add_model(cJSON *models, const cJSON *part)
{
	const char *name = json_get_string(part, "model");
	cJSON *entry = models->child;

	if (!name)
		return;
	while (entry && !json_member_is(entry, "model", name))
		entry = entry->next;
	if (!entry)
		json_add_string(entry = json_add_object(models, NULL), "model", name);
	add_usage(entry, part, "usage");
}

/* A run with one model has no list of them. */
static void add_models(cJSON *models, const cJSON *result)
{
	if (!json_get(result, "models"))
		add_model(models, result);
	JSON_EACH(part, json_get(result, "models"))
		add_model(models, part);
}

void totals_add_result(cJSON *result, const cJSON *other)
{
	if (json_get(result, "models") || json_get(other, "models")) {
		cJSON *models = cJSON_CreateArray();

		add_models(models, result);
		add_models(models, other);
		json_set(result, "models", models);
	}
	add_usage(result, other, "usage");
	add_usage(result, other, "saved");
	add_count(result, other, "reused");
	add_count(result, other, "steps");
	add_count(result, other, "denials");
	if (json_get_bool(other, "usage_incomplete"))
		json_set(result, "usage_incomplete", cJSON_CreateTrue());
}

int totals_spend(const cJSON *result, struct run_settings *settings, struct error *why)
{
	int64_t steps = usage_count(result, "steps");
	struct usage used = { 0 };

	usage_read(&used, json_get(result, "usage"));
	if (settings->max_steps > 0 && (settings->max_steps -= steps) <= 0)
		return error_set(why, FAULT_STEP_LIMIT,
				 "not done after %" PRId64 " step%s; raise --max-steps", steps,
				 steps == 1 ? "" : "s");
	return limits_spend(settings, &used, "not done", "raise", why);
}

char *totals_trace_path(const struct run_settings *settings, int64_t number)
{
	const char *path = settings->trace;

	if (!path)
		return NULL;
	if (number == 1 || text_after(path, "/dev/"))
		return xstrdup(path);
	return xasprintf("%s.%" PRId64, path, number);
}
