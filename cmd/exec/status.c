/* status: what a run with these flags would use, and where each setting came from. */
#include <inttypes.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "event/result.h"
#include "exec/exec.h"
#include "exec/mask.h"
#include "provider/keys.h"
#include "provider/model.h"

enum { NAME_WIDTH = 18, VALUE_WIDTH = 28, SHOWN_MAX = 100 };

struct status {
	struct masker *mask;
	cJSON *settings; /* by config key: its "value" as text, or a list of such, and "source" */
};

static void status_release(struct status *status)
{
	masker_release(&status->mask);
	json_release(&status->settings);
}

static cJSON *masked(const struct status *status, const char *value)
{
	AUTO_BUF struct buf text = { 0 };

	masker_append(status->mask, &text, value, strlen(value));
	return json_from_bytes(text.data, text.length);
}

static cJSON *masked_url(const struct status *status, const char *url)
{
	AUTO_FREE char *shown = keys_mask_url(url, "[masked]");

	return masked(status, shown);
}

/* Takes the value over. An earlier entry keeps its place. */
static void set_entry(struct status *status, const char *key, cJSON *value, const char *source)
{
	cJSON *entry =
		(cJSON *)json_get(status->settings, key) ?: json_add_object(status->settings, key);

	json_set(entry, "value", value);
	json_set(entry, "source", json_from_bytes(source, strlen(source)));
}

/* NULL if the option has none. */
static cJSON *value_of(const struct status *status, const struct option_group *group,
		       const struct option_spec *spec)
{
	AUTO_STRINGS struct strings values = { 0 };

	option_values(spec, group->settings, &values);
	if (values.count == 0)
		return NULL;
	if (text_equal(spec->name, "base-url"))
		return masked_url(status, values.items[0]);
	if (spec->kind != OPTION_LIST)
		return masked(status, values.items[0]);
	cJSON *list = cJSON_CreateArray();

	for (size_t i = 0; i < values.count; i++)
		json_add(list, NULL, masked(status, values.items[i]));
	return list;
}

static char *key_of(const struct option_spec *spec)
{
	char *key = xstrdup(spec->name);

	for (char *dash = key; (dash = strchr(dash, '-'));)
		*dash = '_';
	return key;
}

/* What a checkout's config hides is kept in a list of its own, but its config key is the same. */
static cJSON *with_checkout_hides(const struct status *status, cJSON *list,
				  const struct strings *paths)
{
	for (size_t i = 0; i < paths->count; i++) {
		list = list ?: cJSON_CreateArray();
		json_add(list, NULL, masked(status, paths->items[i]));
	}
	return list;
}

static void add_options(struct status *status, const struct invocation *call)
{
	for (const struct option_group *group = call->groups + OWN_GROUPS; group->specs; group++) {
		for (const struct option_spec *spec = group->specs; spec->name; spec++) {
			AUTO_FREE char *key = key_of(spec);
			cJSON *value = value_of(status, group, spec);

			if (text_equal(key, "hide"))
				value = with_checkout_hides(status, value,
							    &call->run.tools.hidden_from_model);
			if (value)
				set_entry(status, key, value,
					  json_get_string_or(call->origins, spec->name,
							     "the default"));
		}
	}
}

/* Call it after the policy file has been read: each setting that changed came from that file. */
static void add_policy(struct status *status, const struct invocation *call)
{
	AUTO(status_release) struct status now = { masker_new(), cJSON_CreateObject() };

	add_options(&now, call);
	JSON_EACH(entry, now.settings) {
		const cJSON *value = json_get(entry, "value");
		const cJSON *before = json_get(status->settings, entry->string);

		if (strstr(entry->string, "system_prompt") ||
		    cJSON_Compare(value, json_get(before, "value"), true))
			continue;
		AUTO_FREE char *source =
			cJSON_IsArray(value) && before ?
				xasprintf("%s and %s", json_get_string(before, "source"),
					  call->run.policy.file) :
				xstrdup(call->run.policy.file);

		set_entry(status, entry->string, cJSON_Duplicate(value, true), source);
	}
}

static int add_model(struct status *status, const struct run_settings *run, struct error *why)
{
	AUTO(model_release)
	struct model model = { .id = run->model,
			       .config = &run->providers,
			       .base_url = run->base_url,
			       .effort = run->effort,
			       .max_output_tokens = run->max_output_tokens };
	int resolved = model_resolve(&model, why);
	AUTO_FREE char *window = xasprintf("%" PRId64, model.context_window);

	if (model.base_url && model.base_url_source && !text_equal(model.base_url, run->base_url))
		set_entry(status, "base_url", masked_url(status, model.base_url),
			  model.base_url_source);
	if (model.context_window && !run->context_window)
		set_entry(status, "context_window", masked(status, window),
			  json_get(model.facts, "context_window") ? "the model's facts" :
								    "a guess");
	if (model.key || model.aws.id)
		set_entry(status, "key", masked(status, "set"), model.key_source);
	else if (model.key_hint)
		set_entry(status, "key", masked(status, "none"), "the default");
	return resolved;
}

static void add_stored_keys(struct status *status)
{
	AUTO_STRINGS struct strings providers = { 0 };
	AUTO_FREE char *path = key_file_path();
	struct error ignored;

	if (key_file_list(&providers, &ignored) == 0 && providers.count > 0)
		set_entry(status, "stored_keys",
			  cJSON_CreateStringArray((const char *const *)providers.items,
						  (int)providers.count),
			  path);
}

static void write_row(struct buf *out, const cJSON *entry, const char *value)
{
	size_t length = text_floor(value, MIN(strlen(value), SHOWN_MAX));
	AUTO_FREE char *shown = xasprintf("%.*s%s", (int)length, value, value[length] ? "..." : "");
	AUTO_FREE char *row = xasprintf("%-*s %-*s from %s", NAME_WIDTH, entry->string, VALUE_WIDTH,
					shown, json_get_string(entry, "source"));

	text_append_visible(out, row, strlen(row), TEXT_ONE_LINE);
	buf_putc(out, '\n');
}

static void write_table(struct buf *out, const cJSON *settings)
{
	JSON_EACH(entry, settings) {
		const cJSON *value = json_get(entry, "value");

		if (cJSON_IsString(value))
			write_row(out, entry, json_string(value));
		JSON_EACH(item, value)
			write_row(out, entry, json_string(item));
	}
}

static void write_json(struct buf *out, const cJSON *settings, const struct error *failure)
{
	AUTO_JSON cJSON *report = cJSON_CreateObject();
	AUTO_JSON cJSON *result = result_new(failure);

	json_add_integer(report, "schemaVersion", 1);
	json_add_string(report, "type", "exec.status");
	json_add_borrowed(report, "settings", settings);
	json_add(report, "error", json_take(result, "error"));
	json_write(out, report);
	buf_putc(out, '\n');
}

int exec_status_of_model(const struct invocation *call, struct buf *out, struct error *why)
{
	static const char *const keys[] = { "model", "base_url", "effort", "context_window",
					    "key" };
	AUTO(status_release) struct status status = { masker_new(), cJSON_CreateObject() };

	add_options(&status, call);
	int resolved = add_model(&status, &call->run, why);

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const cJSON *entry = json_get(status.settings, keys[i]);

		if (entry)
			write_row(out, entry, json_get_string(entry, "value"));
	}
	return resolved;
}

int exec_status(struct invocation *call, struct error *why)
{
	AUTO(status_release) struct status status = { masker_new(), cJSON_CreateObject() };
	AUTO_BUF struct buf out = { 0 };
	struct error unfit;

	add_options(&status, call);
	if (run_settings_read_files(&call->run, call->groups + OWN_GROUPS, why) < 0)
		return -1;
	if (call->run.policy.file)
		add_policy(&status, call);
	bool is_ready = add_model(&status, &call->run, &unfit) == 0;

	add_stored_keys(&status);
	if (call->format == OUTPUT_TEXT)
		write_table(&out, status.settings);
	else
		write_json(&out, status.settings, is_ready ? NULL : &unfit);
	if (io_write(STDOUT_FILENO, out.data, out.length, why) == 0)
		return is_ready ? EXIT_DONE : error_report(&unfit);
	error_prefix(why, "cannot write stdout");
	return error_report(why);
}
