/* Which config files count for a workspace, and which of them the user vouches for. */
#pragma once

#include "json/json.h"

#define CHECKOUT_CONFIG "/.agent/config.json"
#define TRUSTED_KEY "trusted_workspaces"

struct config_file {
	char *path;
	cJSON *json; /* NULL if there is no such file */
	bool trusted;
};

/* From the lowest precedence up. */
enum { CONFIG_USER, CONFIG_CHECKOUT, CONFIG_NAMED, CONFIG_FILE_COUNT };

/* Starts as { 0 }. */
struct config_files {
	struct config_file each[CONFIG_FILE_COUNT];
};

/* The config file of the checkout that holds the workspace, or NULL. The caller frees it. */
char *config_checkout_path(const char *workspace);
/* `named` may be NULL. Release the files whatever it returns. */
int config_files_load(struct config_files *files, const char *named, const char *workspace,
		      struct error *why);
void config_files_release(struct config_files *files);
