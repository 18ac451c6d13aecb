#include "provider/cloud.h"

#include <regex.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/url.h"
#include "provider/api.h"

/* Vertex's name for the version in anthropic_api.version_header. */
#define VERTEX_ANTHROPIC_VERSION "vertex-2023-10-16"

/* A region is held to the clouds' own naming, and not only to the syntax of a host: with the region
 * "s3", Bedrock's address would be that of a bucket that anybody may own. */
static const struct place {
	const char *name, *pattern, *example;
} places[] = {
	{ "region", "^(global|us|eu|[a-z]+(-[a-z]+)+-?[0-9]+)$", "us-east-1 or europe-west4" },
	{ "project", "^[a-z0-9][a-z0-9.:-]*$", "my-project" },
	{ "resource", "^[A-Za-z0-9][A-Za-z0-9-]*$", "my-resource" },
};

static const struct place *find_place(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (text_equal(name, places[i].name))
			return &places[i];
	return NULL;
}

static bool matches(const char *pattern, const char *text)
{
	regex_t regex;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return false;
	bool is_match = regexec(&regex, text, 0, NULL, 0) == 0;

	regfree(&regex);
	return is_match;
}

char *cloud_setting(const struct provider *provider, const char *name, struct error *why)
{
	const struct place *place = find_place(name);
	AUTO_FREE char *key = xasprintf("providers.%s.%s", provider->name, name);
	AUTO_FREE char *field = xasprintf("%s_variable", name);
	AUTO_FREE char *default_field = xasprintf("default_%s", name);
	AUTO_STRINGS struct strings variables = { 0 };

	provider_add_variables(&variables, provider->settings, field);
	const char *configured = json_get_string(provider->settings, name);
	const char *variable = configured ? NULL : variable_first_set(&variables);
	const char *chosen = configured ?: json_get_string(provider->settings, default_field);
	AUTO_FREE char *value = variable ? variable_text(variable) :
				chosen	 ? xstrdup(chosen) :
					   NULL;

	if (!value)
		error_set(why, FAULT_BAD_CONFIG, "%s needs a %s; %s%s%sconfigure %s",
			  provider->name, name, variables.count ? "set " : "",
			  variables.count ? *variables.items : "", variables.count ? ", or " : "",
			  key);
	else if (!matches(place->pattern, value))
		error_set(why, FAULT_BAD_CONFIG, "%s is not the name of a %s, such as %s",
			  variable ?: key, name, place->example);
	else
		return TAKE(value);
	return NULL;
}

static char *vertex_host(const struct provider *provider, struct error *why)
{
	AUTO_FREE char *region = cloud_setting(provider, "region", why);

	if (!region)
		return NULL;
	if (text_equal(region, "global"))
		return xstrdup("aiplatform.googleapis.com");
	if (strchr(region, '-'))
		return xasprintf("%s-aiplatform.googleapis.com", region);
	return xasprintf("aiplatform.%s.rep.googleapis.com", region);
}

char *cloud_fill_url(const struct provider *provider, const char *url, struct error *why)
{
	AUTO_BUF struct buf filled = { 0 };

	for (const char *open, *close; (open = strchr(url, '{')) && (close = strchr(open, '}'));
	     url = close + 1) {
		AUTO_FREE char *name = xstrndup(open + 1, (size_t)(close - open - 1));
		AUTO_FREE char *value = text_equal(name, "vertex_host") ?
						vertex_host(provider, why) :
					find_place(name) ? cloud_setting(provider, name, why) :
							   xasprintf("{%s}", name);

		if (!value)
			return NULL;
		buf_append(&filled, url, (size_t)(open - url));
		buf_puts(&filled, value);
	}
	buf_puts(&filled, url);
	return buf_detach(&filled);
}

/* The name is encoded, or a stream that names the model could choose any path on the server. */
static void locate_on_vertex(const struct model *model, struct buf *path)
{
	buf_puts(path, "/models/");
	url_append_encoded(path, model->name, strlen(model->name), "@");
	buf_puts(path, ":streamRawPredict");
}

static cJSON *encode_for_vertex(const struct model *model, const struct request *request)
{
	cJSON *body = anthropic_api.encode(model, request);

	json_remove(body, "model");
	json_add_string(body, "anthropic_version", VERTEX_ANTHROPIC_VERSION);
	return body;
}

const struct api *cloud_vertex_anthropic_api(void)
{
	static struct api api;

	api = anthropic_api;
	api.key_header = NULL;
	api.locate = locate_on_vertex;
	api.encode = encode_for_vertex;
	return &api;
}
