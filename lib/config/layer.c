#include "config/layer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "config/files.h"

void note_origin(const struct config_request *request, const struct option_spec *spec,
		 const char *source, bool is_added)
{
	AUTO_JSON cJSON *earlier = json_take(request->origins, spec->name);
	AUTO_FREE char *text = is_added && earlier ?
				       xasprintf("%s and %s", json_string(earlier), source) :
				       xstrdup(source);

	json_add_string(request->origins, spec->name, text);
}

static int check_trust_list(const cJSON *list, struct error *why)
{
	bool valid = cJSON_IsArray(list);

	JSON_EACH(entry, list)
		valid = valid && cJSON_IsString(entry) && strspn(json_string(entry), "/~") > 0;
	return valid ? 0 : error_set(why, FAULT_BAD_CONFIG, "expected a list of absolute paths");
}

static int check_profiles(const cJSON *profiles, struct error *why)
{
	bool valid = cJSON_IsObject(profiles);

	JSON_EACH(profile, profiles)
		valid = valid && cJSON_IsObject(profile);
	return valid ? 0 :
		       error_set(why, FAULT_BAD_CONFIG,
				 "expected an object that gives each name an object of settings");
}

static int set_value(const struct option_spec *spec, void *settings, const cJSON *value,
		     struct error *why)
{
	bool is_path = spec->traits & TRAIT_PATH;
	AUTO_FREE char *text = NULL;

	if (spec->kind == OPTION_SWITCH && !cJSON_IsBool(value))
		return error_set(why, FAULT_BAD_CONFIG, "expected true or false");
	if (cJSON_IsString(value) && !json_has_nul(json_string(value)))
		text = is_path ? path_with_home(json_string(value)) : xstrdup(json_string(value));
	else if (spec->kind == OPTION_TEXT || spec->kind == OPTION_LIST)
		return error_set(why, FAULT_BAD_CONFIG, "expected a string");
	else if (json_integer(value, -1) >= 0)
		text = xasprintf("%" PRId64, json_integer(value, 0)); /* 100.0 is a count too */
	else
		text = json_print(value);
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

	return wanted.number <= current ||
	       (current == 0 && spec->kind != OPTION_COUNT && spec->scope == SCOPE_LOWER);
}

static bool checkout_may_set(const struct option_spec *spec, const void *settings,
			     const cJSON *value)
{
	const void *field = (const char *)settings + spec->offset;

	if (spec->scope == SCOPE_LOWER || spec->scope == SCOPE_LOWER_IF_SET)
		return is_not_higher(spec, field, value);
	return spec->scope == SCOPE_ANYONE ||
	       (spec->scope == SCOPE_TIGHTEN && !cJSON_IsFalse(value));
}

static int ignore(const struct layer *layer, const struct config_request *request, const char *key)
{
	log_warn("%s: ignoring \"%s\": %s; "
		 "to trust it, pass --config or list it under \"" TRUSTED_KEY "\"",
		 layer->source, key,
		 request->ignores_checkout ? "a checkout has no say in its own review" :
					     "a checkout may only tighten limits and rights");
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

/* KEY and KEY_file are two forms of one setting, so each outranks or replaces the other. */
static char *other_form(const char *key)
{
	const char *suffix = strrchr(key, '_');

	return text_equal(suffix, "_file") ? xstrndup(key, (size_t)(suffix - key)) :
					     xasprintf("%s_file", key);
}

static int apply_option(const struct layer *layer, const struct config_request *request,
			const cJSON *value, struct error *why)
{
	AUTO_FREE char *twin_key = other_form(value->string);
	struct option_group *group, *twin_group;
	const struct option_spec *spec = find_key(request->groups, value->string, &group);
	const struct option_spec *twin = find_key(request->groups, twin_key, &twin_group);

	if (!spec)
		return error_set(
			why, FAULT_BAD_CONFIG,
			"no such setting; keys are the long flags with underscores, as in base_url");
	bool is_added = spec->kind == OPTION_LIST && spec->scope == SCOPE_TIGHTEN;

	if (cJSON_IsNull(value))
		return 0;
	if (spec->scope == SCOPE_FLAG && layer->trusted)
		return error_set(why, FAULT_BAD_CONFIG, "only the flag --%s can set this",
				 spec->name);
	if ((option_was_given(group, spec) && !is_added) ||
	    (twin && option_was_given(twin_group, twin)))
		return 0;
	if (!layer->trusted &&
	    (request->ignores_checkout || !checkout_may_set(spec, group->settings, value)))
		return ignore(layer, request, value->string);
	if (twin && json_get_string(layer->settings, twin_key))
		return error_set(why, FAULT_BAD_CONFIG, "give either this or \"%s\"", twin_key);
	if (twin)
		options_release((struct option_spec[]){ *twin, { 0 } }, twin_group->settings);
	note_origin(request, spec, layer->source, is_added);
	if (!layer->trusted && text_equal(spec->name, "hide")) {
		struct option_spec alone = *spec;

		alone.offset = 0;
		return set_option(&alone, request->checkout_hides, value, why);
	}
	return set_option(spec, group->settings, value, why);
}

static int apply_key(const struct layer *layer, const struct config_request *request,
		     const cJSON *value, struct error *why)
{
	const char *key = value->string;

	if (text_equal(key, "$schema"))
		return 0;
	if (text_equal(key, "profiles") && !layer->is_profile)
		return check_profiles(value, why);
	if (text_equal(key, TRUSTED_KEY) && !layer->is_profile)
		return layer->trusted ? check_trust_list(value, why) : ignore(layer, request, key);
	/* No flag stands for these. Their readers find them in the layers or the files. */
	if (text_equal(key, "providers") || text_equal(key, "prices") || text_equal(key, "bridges"))
		return layer->trusted ? 0 : ignore(layer, request, key);
	return apply_option(layer, request, value, why);
}

int layer_apply(const struct layer *layer, const struct config_request *request, struct error *why)
{
	JSON_EACH(value, layer->settings) {
		if (apply_key(layer, request, value, why) < 0) {
			error_prefix(why, "%s: \"%s\"", layer->source, value->string);
			return error_recast(why, FAULT_BAD_CONFIG);
		}
	}
	return 0;
}
