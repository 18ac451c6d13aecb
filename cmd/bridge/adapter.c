#include "bridge/adapter.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/files.h"
#include "provider/provider.h"
#include "schema/schema.h"

EMBED(built_in_adapters, "cmd/bridge/adapters.json");
EMBED(bridges_schema, "schemas/bridges.json");

static int check_shape(const cJSON *bridges, struct error *why)
{
	AUTO_JSON cJSON *document =
		json_parse(bridges_schema, strlen(bridges_schema), JSON_STRICT, why);
	AUTO_SCHEMA struct schema *schema =
		schema_compile(document, &(struct schema_options){ .trusted = true }, why);
	AUTO_FAULTS struct schema_faults faults = { 0 };
	int valid = schema ? schema_validate(schema, bridges, &faults, why) : -1;

	if (valid != 0)
		return MIN(valid, 0);
	return error_set(why, FAULT_BAD_CONFIG, "%s: %s", schema_fault_place(faults.items),
			 faults.items->reason);
}

/* An entry extends the adapter named in `like`, or else the adapter with the same name. An entry
 * with `argv` and no `like` starts from nothing, as it may describe a different program. */
static int apply_entry(cJSON *adapters, const cJSON *entry, struct error *why)
{
	const char *like = json_get_string(entry, "like");
	const cJSON *base = like		    ? adapters_find(adapters, like, why) :
			    json_get(entry, "argv") ? NULL :
						      json_get(adapters, entry->string);

	if (like && !base)
		return error_prefix(why, "/%s/like", entry->string);
	if (!base && !json_get(entry, "argv"))
		return error_set(why, FAULT_BAD_CONFIG,
				 "/%s: a new adapter needs \"argv\" or \"like\"", entry->string);
	cJSON *adapter = base ? cJSON_Duplicate(base, true) : cJSON_CreateObject();

	provider_override_settings(adapter, entry);
	/* Naming one more variable must not take the CLI's own away. */
	if (json_get(entry, "env")) {
		cJSON *variables = json_set(adapter, "env", cJSON_CreateArray());

		JSON_EACH(variable, json_get(base, "env"))
			json_add_copy(variables, NULL, variable);
		JSON_EACH(variable, json_get(entry, "env"))
			json_add_copy(variables, NULL, variable);
	}
	json_set(adapters, entry->string, adapter);
	return 0;
}

static int add_bridges(cJSON *adapters, const char *path, const cJSON *settings, struct error *why)
{
	const cJSON *bridges = json_get(settings, "bridges");

	if (!bridges)
		return 0;
	int status = check_shape(bridges, why);

	JSON_EACH(entry, bridges)
		status = status ?: apply_entry(adapters, entry, why);
	if (status == 0)
		return 0;
	error_prefix(why, "%s: \"bridges\"", path);
	return error_recast(why, FAULT_BAD_CONFIG);
}

static int add_if_trusted(cJSON *adapters, const struct config_file *file, const cJSON *settings,
			  struct error *why)
{
	if (file->trusted)
		return add_bridges(adapters, file->path, settings, why);
	if (json_get(settings, "bridges"))
		log_warn("%s: ignoring \"bridges\": a checkout may not name programs to run; "
			 "to trust it, pass --config or list it under \"" TRUSTED_KEY "\"",
			 file->path);
	return 0;
}

static int add_from_files(cJSON *adapters, const struct bridge_settings *settings,
			  struct error *why)
{
	AUTO(config_files_release) struct config_files files = { 0 };
	int status = config_files_load(&files, settings->config, settings->tools.cwd ?: ".", why);
	bool lacks_profile = settings->profile != NULL;

	for (size_t i = 0; i < CONFIG_FILE_COUNT; i++)
		status =
			status ?: add_if_trusted(adapters, &files.each[i], files.each[i].json, why);
	for (size_t i = 0; settings->profile && i < CONFIG_FILE_COUNT; i++) {
		const cJSON *profile =
			json_get(json_get(files.each[i].json, "profiles"), settings->profile);

		lacks_profile &= !profile;
		status = status ?: add_if_trusted(adapters, &files.each[i], profile, why);
	}
	if (status == 0 && lacks_profile)
		return error_set(why, FAULT_BAD_CONFIG, "the config has no profile '%s'",
				 settings->profile);
	return status;
}

static int add_from_layers(cJSON *adapters, const char *text, struct error *why)
{
	AUTO_JSON cJSON *layers = json_parse(text, strlen(text), JSON_ENVELOPE, why);

	if (!layers)
		return error_prefix(why, "--config-layers");
	JSON_EACH(layer, layers)
		if (add_bridges(adapters, json_get_string_or(layer, "source", "the config"),
				json_get(layer, "settings"), why) < 0)
			return -1;
	return 0;
}

cJSON *adapters_load(const struct bridge_settings *settings, struct error *why)
{
	AUTO_JSON cJSON *adapters =
		json_parse(built_in_adapters, strlen(built_in_adapters), JSON_STRICT, why);
	int status = settings->config_layers ?
			     add_from_layers(adapters, settings->config_layers, why) :
			     add_from_files(adapters, settings, why);

	return status == 0 ? TAKE(adapters) : NULL;
}

const cJSON *adapters_find(const cJSON *adapters, const char *name, struct error *why)
{
	AUTO_BUF struct buf known = { 0 };

	JSON_EACH(adapter, adapters) {
		if (text_equal(adapter->string, name))
			return adapter;
		buf_printf(&known, "%s%s", known.length ? ", " : "", adapter->string);
	}
	error_set(
		why, FAULT_BAD_INVOCATION,
		"there is no adapter '%s'; use one of %s, or add it under \"bridges\" in the config",
		name, buf_text(&known));
	return NULL;
}

bool adapter_takes(const cJSON *adapter, const char *placeholder)
{
	return template_mentions(json_get(adapter, "argv"), placeholder) ||
	       template_mentions(json_get(adapter, "env"), placeholder);
}

const cJSON *adapter_right(const cJSON *adapter, const char *key)
{
	JSON_EACH(word, json_get(adapter, "argv"))
		if (text_equal(json_string(word), RIGHTS_PLACEHOLDER))
			return json_get(adapter, key);
	return NULL;
}

const char *adapter_program(const cJSON *adapter)
{
	return json_get_string(adapter, "bin") ?:
						 json_string(json_first(json_get(adapter, "argv")));
}

/* A link is not followed, since some programs act on the name that they are called by. */
static char *if_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || access(path, X_OK) < 0)
		return NULL;
	AUTO_FREE char *here = getcwd(NULL, 0);

	return path_from_relative(here ?: "", path);
}

char *adapter_find_program(const char *name)
{
	AUTO_FREE char *path = path_with_home(name);
	AUTO_FREE char *dirs = xstrdup(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin");
	char *found = NULL;

	if (strchr(path, '/'))
		return if_executable(path);
	for (char *rest = dirs, *dir; !found && (dir = strsep(&rest, ":"));) {
		AUTO_FREE char *candidate = path_join(dir[0] ? dir : ".", name);

		found = if_executable(candidate);
	}
	return found;
}

static int check_prompt(const cJSON *adapter, const char *prompt, struct error *why)
{
	int64_t limit = json_get_integer(adapter, "max_prompt_bytes", INT64_MAX);

	if ((int64_t)strlen(prompt) > limit)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "the prompt is too long (%zu bytes, and the limit is %" PRId64
				 "); put it in a file, and ask to have that read",
				 strlen(prompt), limit);
	if (json_has_nul(prompt) && adapter_takes(adapter, "{prompt}"))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "the prompt holds a NUL, which an argument cannot");
	return 0;
}

static int save_prompt(const struct template_values *values, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	json_unpack(&text, values->prompt);
	return file_replace_private(values->prompt_file, buf_text(&text), text.length, why);
}

int cli_request_make(struct cli_request *request, const cJSON *adapter,
		     const struct template_values *values, struct error *why)
{
	if (check_prompt(adapter, values->prompt, why) < 0 ||
	    template_expand(&request->argv, json_get(adapter, "argv"), values, why) < 0)
		return error_prefix(why, "%s", adapter->string);
	if (values->prompt_file && save_prompt(values, why) < 0)
		return -1;
	if (!values->prompt_file && !adapter_takes(adapter, "{prompt}"))
		json_unpack(&request->input, values->prompt);
	JSON_EACH(entry, json_get(adapter, "env")) {
		AUTO_BUF struct buf variable = { 0 };

		if (strchr(json_string(entry), '=') &&
		    template_fill_word(&variable, json_string(entry), values))
			strings_add(&request->variables, variable.data);
	}
	return 0;
}

void cli_request_release(struct cli_request *request)
{
	strings_release(&request->argv);
	strings_release(&request->variables);
	buf_release(&request->input);
}
