/* Finding the servers' entries in the config files, wherever each product keeps them. */
#include "base/file.h"
#include "base/text.h"
#include "json/saved.h"
#include "mcp/config.h"

/* Claude Code keeps its history in the same file as its servers. */
#define CONFIG_MAX (16 * MIB)

static cJSON *parse_file(const char *path, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	if (file_read_text(path, &text, CONFIG_MAX, why) < 0)
		return NULL;
	json_blank_comments(&text);
	cJSON *file = json_parse(buf_text(&text), text.length, JSON_STRICT, why);

	if (file)
		return file;
	if (json_is_yaml(path, buf_text(&text)))
		error_set(why, FAULT_BAD_CONFIG, JSON_NOT_YAML);
	error_recast(why, FAULT_BAD_CONFIG);
	error_prefix(why, "%s", file_label(path));
	return NULL;
}

/* A plugin of Claude Code has its entries at the top of the file. */
static bool holds_only_entries(const cJSON *file)
{
	JSON_EACH(entry, file)
		if (!json_get_string(entry, "command") && !json_get_string(entry, "url"))
			return false;
	return json_first(file) && !json_get(file, "mcpServers") && !json_get(file, "servers");
}

static int add_entries(cJSON *entries, const cJSON *section, struct error *why)
{
	if (cJSON_GetArraySize(section) > SERVERS_MAX)
		return error_set(why, FAULT_BAD_CONFIG, "more than the limit of %d servers",
				 SERVERS_MAX);
	JSON_EACH(entry, section)
		json_set(entries, entry->string, cJSON_Duplicate(entry, true));
	return 0;
}

static int collect_entries(cJSON *entries, const cJSON *file, const char *workspace,
			   struct error *why)
{
	const cJSON *project = json_get(json_get(file, "projects"), workspace);
	const cJSON *container = json_get(json_get(file, "customizations"), "vscode");
	const cJSON *const sections[] = {
		holds_only_entries(file) ? file : NULL,
		json_get(json_get(container, "mcp"), "servers"), /* devcontainer.json */
		json_get(json_get(file, "mcp"), "servers"),	 /* VS Code's settings.json */
		json_get(file, "servers"),			 /* VS Code's mcp.json */
		json_get(file, "mcpServers"),
		json_get(project, "mcpServers"), /* ~/.claude.json */
	};
	bool has_section = false;

	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (!cJSON_IsObject(sections[i]))
			continue;
		has_section = true;
		if (add_entries(entries, sections[i], why) < 0)
			return -1;
	}
	JSON_EACH(name, json_get(project, "disabledMcpServers"))
		json_remove(entries, json_string(name) ?: "");
	return has_section ? 0 :
			     error_set(why, FAULT_BAD_CONFIG,
				       "expected {\"mcpServers\": {\"NAME\": {\"command\": ...}}}, "
				       "or the same with \"servers\"");
}

cJSON *mcp_config_read_entries(const char *path, const char *workspace, struct error *why)
{
	AUTO_JSON cJSON *file = parse_file(path, why), *entries = cJSON_CreateObject();

	if (file && collect_entries(entries, file, workspace, why) == 0)
		return TAKE(entries);
	if (file)
		error_prefix(why, "%s", file_label(path));
	return NULL;
}
