#include "tools/catalog.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "schema/normalise.h"
#include "schema/schema.h"

EMBED(manifest_schema, "schemas/plugin.json");

static const struct schema_options unchecked = { .trusted = true };

static const char *const default_plugins[] = { "read_file", "write_file", "edit_file",
					       "glob",	    "grep",	  "run_command" };

static const struct {
	const char *word;
	enum sandbox_right right;
} needs[] = { { "read", RIGHT_READ },
	      { "write", RIGHT_WRITE },
	      { "exec", RIGHT_EXEC },
	      { "network", RIGHT_NETWORK } };

struct catalog_tool *catalog_find(const struct catalog *catalog, const char *name)
{
	for (size_t i = 0; i < catalog->tool_count; i++)
		if (text_equal(catalog->tools[i].name, name))
			return &catalog->tools[i];
	return NULL;
}

static unsigned declared_rights(const cJSON *manifest)
{
	unsigned rights = 0;

	JSON_EACH(need, json_get(manifest, "needs"))
		for (size_t i = 0; i < COUNT_OF(needs); i++)
			if (text_equal(json_string(need), needs[i].word))
				rights |= needs[i].right;
	return rights;
}

/* A plugin that runs the model's commands gets the network only when --network gives it to all. */
static bool follows_sandbox_network(const cJSON *manifest)
{
	JSON_EACH(need, json_get(manifest, "needs"))
		if (text_equal(json_string(need), "sandbox_network"))
			return true;
	return false;
}

static int validate(struct schema *schema, const cJSON *value, struct error *why)
{
	AUTO_FAULTS struct schema_faults faults = { 0 };
	AUTO_BUF struct buf reasons = { 0 };
	int verdict = schema_validate(schema, value, &faults, why);

	if (verdict != 0)
		return verdict > 0 ? 0 : -1;
	schema_faults_describe(&reasons, &faults, "; ");
	return error_set(why, FAULT_BAD_INPUT, "%s", buf_text(&reasons));
}

static int check_manifest(const cJSON *manifest, struct error *why)
{
	AUTO_JSON cJSON *document =
		json_parse(manifest_schema, strlen(manifest_schema), JSON_STRICT, why);
	AUTO_SCHEMA struct schema *schema =
		document ? schema_compile(document, &unchecked, why) : NULL;

	if (!schema || validate(schema, manifest, why) < 0)
		return -1;
	JSON_EACH(tool, json_get(manifest, "tools")) {
		AUTO_SCHEMA struct schema *parameters =
			schema_compile(json_get(tool, "parameters"), NULL, why);

		if (!parameters)
			return error_prefix(why, "the parameters of %s",
					    json_get_string(tool, "name"));
	}
	return 0;
}

/* The default plugins are checked by the tests, not on every start. */
static int read_manifest(struct plugin *plugin, bool is_default, struct error *why)
{
	AUTO_FREE char *path = path_join(plugin->dir, "plugin.json");

	plugin->manifest = json_load(path, why);
	if (!plugin->manifest)
		return -1;
	if (!is_default && check_manifest(plugin->manifest, why) < 0)
		return error_prefix(why, "%s", path);
	plugin->library = xasprintf("%s/%s", plugin->dir,
				    json_get_string_or(plugin->manifest, "library", ""));
	if (access(plugin->library, R_OK) < 0)
		return error_sys(why, FAULT_BAD_INPUT, "%s (build it first)", plugin->library);
	return 0;
}

static int add_plugin(struct catalog *catalog, const char *dir, bool is_default,
		      const struct tool_settings *settings, struct error *why)
{
	char *real = realpath(dir, NULL);

	if (!real)
		return error_sys(why, FAULT_BAD_INPUT, "%s", dir);
	/* A plugin that is named twice is loaded once. */
	for (size_t i = 0; i < catalog->plugin_count; i++) {
		if (text_equal(catalog->plugins[i].dir, real)) {
			free(real);
			return 0;
		}
	}
	struct plugin *plugin = PUSH(catalog->plugins, catalog->plugin_count);

	plugin->dir = real;
	if (read_manifest(plugin, is_default, why) < 0)
		return -1;
	plugin->rights = declared_rights(plugin->manifest);
	bool is_online = settings->network || settings->mode == SANDBOX_NONE;

	plugin->named_network = plugin->rights & RIGHT_NETWORK && !is_online;
	if (!(plugin->rights & RIGHT_NETWORK) && follows_sandbox_network(plugin->manifest))
		plugin->rights |= is_online ? RIGHT_NETWORK : RIGHT_LOOPBACK;
	JSON_EACH(entry, json_get(plugin->manifest, "tools")) {
		const char *name = json_get_string_or(entry, "name", "");
		struct catalog_tool *tool =
			catalog_find(catalog, name) ?: PUSH(catalog->tools, catalog->tool_count);

		*tool = (struct catalog_tool){ name, entry, catalog->plugin_count - 1 };
	}
	return 0;
}

int catalog_add_own(struct catalog *catalog, const char *dir, struct error *why)
{
	return add_plugin(catalog, dir, true, &TOOL_SETTINGS_DEFAULT, why);
}

static int add_named(struct catalog *catalog, const char *installed, const char *name,
		     const struct tool_settings *settings, struct plugin_dirs *dirs,
		     struct error *why)
{
	bool is_path = strpbrk(name, "/.") || !name[0];
	AUTO_FREE char *dir =
		is_path ? plugin_dirs_resolve(dirs, name, why) : path_join(installed, name);

	if (!dir)
		return error_prefix(why, "--plugin");
	/* A bare name means only an installed plugin, or a checkout could supply the code. */
	if (!is_path && access(dir, F_OK) < 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--plugin %s: %s has no such plugin; for a directory, write ./%s",
				 name, installed, name);
	if (add_plugin(catalog, dir, false, settings, why) < 0)
		return file_is_same(name, dir) ? error_prefix(why, "--plugin") :
						 error_prefix(why, "--plugin %s", name);
	return 0;
}

int catalog_load(struct catalog *catalog, const struct tool_settings *settings,
		 struct plugin_dirs *dirs, struct error *why)
{
	AUTO_FREE char *installed = path_installed("lib/agentpipe/plugins", why);

	if (!installed)
		return -1;
	for (size_t i = 0; i < COUNT_OF(default_plugins); i++) {
		AUTO_FREE char *dir = path_join(installed, default_plugins[i]);

		if (add_plugin(catalog, dir, true, settings, why) < 0) {
			error_prefix(why, "a default plugin is damaged; install agentpipe again");
			return error_recast(why, FAULT_BAD_CONFIG);
		}
	}
	for (size_t i = 0; i < settings->plugins.count; i++)
		if (add_named(catalog, installed, settings->plugins.items[i], settings, dirs, why) <
		    0)
			return -1;
	return 0;
}

void catalog_release(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->tool_count; i++)
		schema_release(&catalog->tools[i].schema);
	for (size_t i = 0; i < catalog->plugin_count; i++) {
		cJSON_Delete(catalog->plugins[i].manifest);
		free(catalog->plugins[i].dir);
		free(catalog->plugins[i].library);
	}
	free(catalog->plugins);
	free(catalog->tools);
}

cJSON *catalog_describe(const struct catalog *catalog)
{
	static const char *const fields[] = { "name",	 "description",	 "parameters",
					      "subject", "subject_kind", "aliases",
					      "unlisted" };
	cJSON *list = cJSON_CreateArray();

	for (size_t i = 0; i < catalog->tool_count; i++) {
		const struct catalog_tool *tool = &catalog->tools[i];
		cJSON *item = json_add_object(list, NULL);

		for (size_t j = 0; j < COUNT_OF(fields); j++)
			json_add_borrowed(item, fields[j], json_get(tool->entry, fields[j]));
		cJSON *granted = json_add_array(item, "needs");

		for (size_t j = 0; j < COUNT_OF(needs); j++)
			if (catalog->plugins[tool->plugin].rights & needs[j].right)
				json_add_string(granted, NULL, needs[j].word);
	}
	return list;
}

int catalog_check_arguments(struct catalog_tool *tool, cJSON *arguments, struct error *why)
{
	const cJSON *parameters = json_get(tool->entry, "parameters");
	AUTO_BUF struct buf names = { 0 };

	if (normalise_arguments(tool->entry, arguments, why) < 0)
		return -1;
	if (!tool->schema && !(tool->schema = schema_compile(parameters, &unchecked, why)))
		return -1;
	if (validate(tool->schema, arguments, why) == 0)
		return 0;
	normalise_list_parameters(&names, tool->entry);
	return error_set(why, FAULT_BAD_INPUT, "%s; %s", why->text, names.data);
}
