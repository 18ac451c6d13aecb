/* The plugins of a run and their tools, read from manifests. No plugin's code runs here. */
#pragma once

#include "config/tool_settings.h"
#include "json/json.h"
#include "tools/plugin_dirs.h"

struct plugin {
	cJSON *manifest;
	char *dir, *library; /* absolute */
	unsigned rights;     /* what it needs, as far as the user allows it */
	bool named_network;  /* it has the network although commands do not */
};

struct catalog_tool {
	const char *name;
	const cJSON *entry;    /* in the manifest */
	size_t plugin;	       /* an index */
	struct schema *schema; /* compiled on first use */
};

/* Starts as { 0 }. */
struct catalog {
	struct plugin *plugins;
	size_t plugin_count;
	struct catalog_tool *tools;
	size_t tool_count;
};

/* Loads the default plugins and then those named, whose tools replace any of the same name. */
int catalog_load(struct catalog *catalog, const struct tool_settings *settings,
		 struct plugin_dirs *dirs, struct error *why);
/* Adds one more plugin of ours, which needs no network. */
int catalog_add_own(struct catalog *catalog, const char *dir, struct error *why);
void catalog_release(struct catalog *catalog);

struct catalog_tool *catalog_find(const struct catalog *catalog, const char *name);
/* The `tools` field of the event of that name. */
cJSON *catalog_describe(const struct catalog *catalog);
/* Normalises the arguments. Fails, in words for the model, unless they then match the tool's
 * parameters. */
int catalog_check_arguments(struct catalog_tool *tool, cJSON *arguments, struct error *why);
