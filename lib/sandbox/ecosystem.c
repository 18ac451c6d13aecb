#include "sandbox/ecosystem.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "proc/environment.h"
#include "sandbox/mirrors.h"

static char *look_up(const struct template_names *names, const char *name)
{
	const struct caches *caches = names->caches;
	const char *const ours[][2] = { { "home", caches->home },
					{ "data", names->ecosystem->data },
					{ "cache", names->ecosystem->cache },
					{ "file", names->file } };
	const char *value = environment_get(&caches->sandbox->environment, name) ?: getenv(name);
	const char *otherwise = json_get_string(json_get(caches->facts, "defaults"), name);

	for (size_t i = 0; i < COUNT_OF(ours); i++)
		if (text_equal(name, ours[i][0]))
			return xstrdup(ours[i][1]);
	if (name[0] == '=')
		return mirrors_setting(names->settings, name + 1);
	if (value && value[0])
		return xstrndup(value, strcspn(value, ":"));
	return otherwise ? ecosystem_expand(names, otherwise) : NULL;
}

char *ecosystem_expand(const struct template_names *names, const char *template)
{
	AUTO_BUF struct buf text = { 0 };

	for (const char *open; (open = strchr(template, '{')); template = strchr(open, '}') + 1) {
		AUTO_FREE char *name = xstrndup(open + 1, strcspn(open + 1, "}"));
		AUTO_FREE char *value = look_up(names, name);

		if (!value)
			return NULL;
		buf_printf(&text, "%.*s%s", (int)(open - template), template, value);
	}
	buf_puts(&text, template);
	return path_with_home(text.data);
}

char *ecosystem_data_path(const struct caches *caches, const char *role, const cJSON *facts)
{
	return json_get_bool(facts, "exclusive") ?
		       xasprintf("%s/%s-%d", role, facts->string, caches->home_number) :
		       path_join(role, facts->string);
}
