/* The order in which settings are laid over one another. */
#include "config/config.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/files.h"
#include "config/layer.h"
#include "provider/prices.h"

static const struct {
	const char *name, *flag;
} variables[] = { { "AGENT_MODEL", "model" }, { "AGENT_BASE_URL", "base-url" } };

/* Marks what it sets as given, and adds its flag to `taken`. */
static int apply_environment(const struct config_request *request, struct strings *taken,
			     struct error *why)
{
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *value = getenv(variables[i].name);
		struct option_group *group;
		const struct option_spec *spec =
			option_find(request->groups, variables[i].flag, &group);

		if (!spec || !value || text_is_blank(value) || option_was_given(group, spec))
			continue;
		/* An .env file saved with CRLF leaves a CR on every value. */
		AUTO_FREE char *first_line = xstrndup(value, strcspn(value, "\r\n"));

		if (option_set(spec, group->settings, first_line, why) < 0)
			return -1;
		option_mark_given(group, spec);
		note_origin(request, spec, variables[i].name, false);
		strings_add(taken, spec->name);
	}
	return 0;
}

static void reopen_options(struct option_group *groups, const struct strings *flags)
{
	for (size_t i = 0; i < flags->count; i++) {
		struct option_group *group;
		const struct option_spec *spec = option_find(groups, flags->items[i], &group);

		group->given &= ~(UINT64_C(1) << (spec - group->specs));
	}
}

static int apply(const struct layer *layer, const struct config_request *request, struct error *why)
{
	if (request->layers && layer->settings && layer->trusted) {
		cJSON *entry = json_add_object(request->layers, NULL);

		json_add_string(entry, "source", layer->source);
		json_add_string(entry, "profile", layer->is_profile ? request->profile : NULL);
		json_add_copy(entry, "settings", layer->settings);
	}
	return layer_apply(layer, request, why);
}

static int refuse_profile(const struct config_files *files, const char *name, struct error *why)
{
	AUTO_BUF struct buf known = { 0 };

	for (size_t i = 0; i < CONFIG_FILE_COUNT; i++)
		JSON_EACH(profile, json_get(files->each[i].json, "profiles"))
			buf_printf(&known, "%s%s", known.length ? ", " : "", profile->string);
	if (known.length == 0)
		return error_set(
			why, FAULT_BAD_CONFIG,
			"there is no profile '%s'; add it under \"profiles\" in the config", name);
	return error_set(why, FAULT_BAD_CONFIG, "there is no profile '%s'; the config has %s", name,
			 known.data);
}

static int apply_profile(const struct config_files *files, const struct config_request *request,
			 struct error *why)
{
	bool found = false;

	for (size_t i = 0; i < CONFIG_FILE_COUNT; i++) {
		const struct config_file *file = &files->each[i];
		const cJSON *settings =
			json_get(json_get(file->json, "profiles"), request->profile);

		if (!settings)
			continue;
		AUTO_FREE char *source = xasprintf("%s, profile %s", file->path, request->profile);

		if (apply(&(struct layer){ settings, source, file->trusted, true }, request, why) <
		    0)
			return -1;
		found = true;
	}
	return found ? 0 : refuse_profile(files, request->profile, why);
}

static void add_values(struct strings *values, struct option_group *groups, const char *flag)
{
	struct option_group *group;
	const struct option_spec *spec = option_find(groups, flag, &group);

	if (spec)
		option_values(spec, group->settings, values);
}

/* --price becomes the last layer, so that it reaches every child as the config's prices do. */
static int apply_price_flags(const struct config_request *request, struct error *why)
{
	AUTO_STRINGS struct strings flags = { 0 }, model = { 0 };

	add_values(&flags, request->groups, "price");
	add_values(&model, request->groups, "model");
	if (flags.count == 0 || !request->layers)
		return 0;
	cJSON *layer = json_add_object(request->layers, NULL);
	cJSON *prices = json_add_object(json_add_object(layer, "settings"), "prices");

	json_add_string(layer, "source", "--price");
	for (size_t i = 0; i < flags.count; i++)
		if (prices_add_flag(prices, flags.items[i], model.count ? *model.items : NULL,
				    why) < 0)
			return -1;
	return 0;
}

int config_apply(const struct config_request *request, struct error *why)
{
	AUTO(config_files_release) struct config_files files = { 0 };
	AUTO_STRINGS struct strings from_environment = { 0 };

	for (const struct option_group *group = request->groups; group->specs; group++)
		for (const struct option_spec *spec = group->specs; spec->name; spec++)
			if (option_was_given(group, spec))
				note_origin(request, spec, "the command line", false);
	if (config_files_load(&files, request->named, request->workspace, why) < 0 ||
	    apply_environment(request, &from_environment, why) < 0)
		return -1;
	for (size_t i = 0; i < CONFIG_FILE_COUNT; i++) {
		const struct config_file *file = &files.each[i];

		if (apply(&(struct layer){ file->json, file->path, file->trusted }, request, why) <
		    0)
			return -1;
	}
	/* A flag chose the profile, which therefore outranks the environment. */
	reopen_options(request->groups, &from_environment);
	if (request->profile && apply_profile(&files, request, why) < 0)
		return -1;
	return apply_price_flags(request, why);
}

bool config_same_provider(const char *model, const char *chosen)
{
	chosen = chosen ?: "compat/";
	return strncmp(model, chosen, strcspn(chosen, "/") + 1) == 0;
}
