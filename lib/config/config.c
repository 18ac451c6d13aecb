#include "config/config.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "json/json.h"

#define CONFIG_MAX MIB
#define TRUSTED_KEY "trusted_workspaces"

struct config_file {
	char *path;
	cJSON *json; /* NULL if there is no such file */
	bool trusted;
};

static void config_file_release(struct config_file *file)
{
	free(file->path);
	json_release(&file->json);
}

static int load(struct config_file *file, bool required, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat status;

	if (!file->path)
		return 0;
	if (!required && stat(file->path, &status) < 0) {
		/* A home folder that is not ours, as under sudo -u, holds no config of ours. */
		if (errno == ENOENT || errno == ENOTDIR || errno == EACCES)
			return 0;
		return error_sys(why, FAULT_BAD_CONFIG, "%s", file->path);
	}
	if (!required && !S_ISREG(status.st_mode))
		return error_set(why, FAULT_BAD_CONFIG, "%s: not a regular file", file->path);
	if (file_read_text(file->path, &text, CONFIG_MAX, why) < 0)
		return required && access(file->path, F_OK) < 0 ?
			       -1 :
			       error_recast(why, FAULT_BAD_CONFIG);
	if (text_is_blank(text.data))
		return 0;
	file->json = json_parse(text.data, text.length, JSON_STRICT, why);
	if (file->json && !cJSON_IsObject(file->json))
		error_set(why, FAULT_BAD_CONFIG, "expected an object of settings");
	if (cJSON_IsObject(file->json))
		return 0;
	error_prefix(why, "%s", file->path);
	return error_recast(why, FAULT_BAD_CONFIG);
}

static bool folder_has(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	return access(path, F_OK) == 0;
}

/* The nearest folder with a config, from the workspace up to its repository's root. Outside a
 * repository only the workspace counts, or anyone could plant a file in /tmp. */
static char *find_checkout(const char *workspace)
{
	AUTO_FREE char *folder = realpath(workspace, NULL);
	AUTO_FREE char *found = NULL;

	if (!folder || folder_has(folder, ".agent/config.json"))
		return TAKE(folder);
	for (char *slash; !folder_has(folder, ".git");) {
		if (!(slash = strrchr(folder, '/')))
			return NULL;
		*slash = '\0';
		if (!found && folder_has(folder, ".agent/config.json"))
			found = xstrdup(folder);
	}
	return TAKE(found);
}

static char *expand_home(const char *path)
{
	const char *home = getenv("HOME");
	bool in_home = home && path[0] == '~' && (path[1] == '/' || !path[1]);

	return in_home ? xasprintf("%s%s", home, path + 1) : xstrdup(path);
}

static bool vouches_for(const struct config_file *file, const char *checkout)
{
	JSON_EACH(entry, json_get(file->json, TRUSTED_KEY)) {
		AUTO_FREE char *path = expand_home(json_string(entry) ?: "");
		AUTO_FREE char *folder = path[0] == '/' ? realpath(path, NULL) : NULL;

		if (folder && checkout && path_is_within(checkout, folder))
			return true;
	}
	return false;
}

static int check_trust_list(const cJSON *list, struct error *why)
{
	bool valid = cJSON_IsArray(list);

	JSON_EACH(entry, list)
		valid = valid && cJSON_IsString(entry) && strspn(json_string(entry), "/~") > 0;
	return valid ? 0 : error_set(why, FAULT_BAD_CONFIG, "expected a list of absolute paths");
}

static int set_value(const struct option_spec *spec, void *settings, const cJSON *value,
		     struct error *why)
{
	bool is_path = text_equal(spec->value, "PATH") || text_equal(spec->value, "FILE") ||
		       text_equal(spec->value, "DIR");
	AUTO_FREE char *text = NULL;

	if (spec->kind == OPTION_SWITCH && !cJSON_IsBool(value))
		return error_set(why, FAULT_BAD_CONFIG, "expected true or false");
	if (cJSON_IsString(value) && !json_has_nul(json_string(value)))
		text = is_path ? expand_home(json_string(value)) : xstrdup(json_string(value));
	else if (spec->kind != OPTION_TEXT && spec->kind != OPTION_LIST)
		text = json_print(value);
	else
		return error_set(why, FAULT_BAD_CONFIG, "expected a string");
	return option_set(spec, settings, text, why);
}

static int set_option(const struct option_spec *spec, void *settings, const cJSON *value,
		      struct error *why)
{
	if (spec->kind != OPTION_LIST)
		return set_value(spec, settings, value, why);
	if (spec->scope != SCOPE_TIGHTEN)
		strings_release((void *)((char *)settings + spec->offset));
	if (!cJSON_IsArray(value))
		return set_value(spec, settings, value, why);
	JSON_EACH(item, value)
		if (set_value(spec, settings, item, why) < 0)
			return -1;
	return 0;
}

/* A value that is malformed passes here, to be refused by name when it is set. */
static bool is_not_higher(const struct option_spec *spec, const void *field, const cJSON *value)
{
	struct option_spec alone = *spec;
	union {
		int choice;
		int64_t number;
	} wanted;
	struct error ignored;

	alone.offset = 0;
	if (set_value(&alone, &wanted, value, &ignored) < 0)
		return true;
	if (spec->kind == OPTION_CHOICE)
		return wanted.choice <= *(const int *)field;
	int64_t current = *(const int64_t *)field;

	return wanted.number <= current || (current == 0 && spec->kind != OPTION_COUNT);
}

bool config_same_provider(const char *model, const char *chosen)
{
	chosen = chosen ?: "compat/";
	return strncmp(model, chosen, strcspn(chosen, "/") + 1) == 0;
}

static bool checkout_may_set(const struct option_spec *spec, const void *settings,
			     const cJSON *value)
{
	const void *field = (const char *)settings + spec->offset;

	if (text_equal(spec->name, "model"))
		return !json_string(value) ||
		       config_same_provider(json_string(value), *(char *const *)field);
	if (spec->scope == SCOPE_LOWER)
		return is_not_higher(spec, field, value);
	return spec->scope == SCOPE_ANYONE ||
	       (spec->scope == SCOPE_TIGHTEN && !cJSON_IsFalse(value));
}

static int ignore(const struct config_file *file, const char *key)
{
	complain("%s: ignoring \"%s\": a checkout may only tighten limits and rights; "
		 "to trust it, pass --config or list it under \"" TRUSTED_KEY "\"",
		 file->path, key);
	return 0;
}

static const struct option_spec *find_key(struct option_group *groups, const char *key,
					  struct option_group **group)
{
	AUTO_FREE char *flag = xstrdup(key);

	for (char *underscore = flag; (underscore = strchr(underscore, '_'));)
		*underscore = '-';
	return strchr(key, '-') || strlen(key) < 2 ? NULL : option_find(groups, flag, group);
}

static int apply_key(struct option_group *groups, const struct config_file *file,
		     const cJSON *value, struct error *why)
{
	const char *key = value->string;
	struct option_group *group;
	const struct option_spec *spec = find_key(groups, key, &group);

	if (text_equal(key, "$schema") || (spec && cJSON_IsNull(value)))
		return 0;
	if (text_equal(key, TRUSTED_KEY))
		return file->trusted ? check_trust_list(value, why) : ignore(file, key);
	/* No flag stands for these. They reach lib/provider in the layers. */
	if (text_equal(key, "providers") || text_equal(key, "prices"))
		return file->trusted ? 0 : ignore(file, key);
	if (!spec)
		return error_set(
			why, FAULT_BAD_CONFIG,
			"no such setting; keys are the long flags with underscores, as in base_url");
	if (spec->scope == SCOPE_FLAG && file->trusted)
		return error_set(why, FAULT_BAD_CONFIG, "only the flag --%s can set this",
				 spec->name);
	if (option_was_given(group, spec) &&
	    (spec->kind != OPTION_LIST || spec->scope != SCOPE_TIGHTEN))
		return 0;
	if (!file->trusted && !checkout_may_set(spec, group->settings, value))
		return ignore(file, key);
	return set_option(spec, group->settings, value, why);
}

static int apply_file(struct option_group *groups, const struct config_file *file,
		      struct error *why)
{
	JSON_EACH(value, file->json) {
		if (apply_key(groups, file, value, why) < 0) {
			error_prefix(why, "%s: \"%s\"", file->path, value->string);
			return error_recast(why, FAULT_BAD_CONFIG);
		}
	}
	return 0;
}

static int apply_environment(struct option_group *groups, struct error *why)
{
	static const struct {
		const char *variable, *flag;
	} variables[] = { { "AGENT_MODEL", "model" }, { "AGENT_BASE_URL", "base-url" } };

	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *value = getenv(variables[i].variable);
		struct option_group *group;
		const struct option_spec *spec = option_find(groups, variables[i].flag, &group);

		if (!spec || !value || text_is_blank(value) || option_was_given(group, spec))
			continue;
		/* An .env file saved with CRLF leaves a CR on every value. */
		AUTO_FREE char *first_line = xstrndup(value, strcspn(value, "\r\n"));

		if (option_set(spec, group->settings, first_line, why) < 0)
			return -1;
		option_mark_given(group, spec);
	}
	return 0;
}

static void add_layer(cJSON *layers, const struct config_file *file)
{
	cJSON *layer = layers && file->json && file->trusted ? json_add_object(layers, NULL) : NULL;

	if (!layer)
		return;
	json_add_string(layer, "source", file->path);
	json_add_copy(layer, "settings", file->json);
}

int config_apply(struct option_group *groups, const char *named, const char *workspace,
		 cJSON *layers, struct error *why)
{
	AUTO_FREE char *user_folder = path_user_folder(USER_CONFIG);
	AUTO_FREE char *checkout = find_checkout(workspace);
	AUTO(config_file_release) struct config_file user = { .trusted = true };
	AUTO(config_file_release) struct config_file project = { 0 };
	AUTO(config_file_release) struct config_file given = { .trusted = true };

	user.path = user_folder ? xasprintf("%s/config.json", user_folder) : NULL;
	project.path = checkout ? xasprintf("%s/.agent/config.json", checkout) : NULL;
	given.path = named ? xstrdup(named) : NULL;
	if (load(&user, false, why) < 0 || load(&given, true, why) < 0)
		return -1;
	if (!(named && project.path && file_is_same(named, project.path)) &&
	    load(&project, false, why) < 0)
		return -1;
	project.trusted = vouches_for(&user, checkout) || vouches_for(&given, checkout);
	add_layer(layers, &user);
	add_layer(layers, &project);
	add_layer(layers, &given);
	if (apply_environment(groups, why) < 0 || apply_file(groups, &user, why) < 0 ||
	    apply_file(groups, &project, why) < 0)
		return -1;
	return apply_file(groups, &given, why);
}
