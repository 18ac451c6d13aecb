#include "policy/upstream.h"

#include <stdlib.h>

#include "base/text.h"
#include "policy/address.h"
#include "proc/environment.h"

static const char *setting(const char *lower, const char *upper)
{
	const char *value = getenv(lower);

	if (!value || !*value)
		value = getenv(upper);
	return value && *value ? value : NULL;
}

/* As in curl, a name stands for itself and all below it, with or without a leading dot. */
static bool is_bypassed(const struct url_host *host)
{
	AUTO_FREE char *list = xstrdup(setting("no_proxy", "NO_PROXY") ?: "");

	for (char *rest = list, *entry; (entry = strsep(&rest, ", \t"));) {
		const char *name = entry + strspn(entry, "*.");
		AUTO_FREE char *below = xasprintf("*.%s", name);

		if (text_equal(entry, "*") || url_host_matches(host, name) ||
		    url_host_matches(host, below))
			return true;
	}
	return false;
}

const char *upstream_for(const struct url_host *host, bool is_plain_http)
{
	if (address_is_loopback(host) || is_bypassed(host))
		return NULL;
	return (is_plain_http ? setting("http_proxy", "HTTP_PROXY") : setting("https_proxy", "HTTPS_PROXY")) ?:
		       setting("all_proxy", "ALL_PROXY");
}

void upstream_list_passwords(struct strings *passwords)
{
	AUTO_STRINGS struct strings variables = { 0 };

	environment_inherit(&variables, UPSTREAM_VARIABLES);
	for (size_t i = 0; i < variables.count; i++) {
		const char *value = strchr(variables.items[i], '=') + 1;
		const char *colon = strchr(strstr(value, "//") ?: value, ':');
		const char *end = strrchr(value, '@');

		if (!colon || !end || colon > end)
			continue;
		strings_add(passwords, value);
		strings_addf(passwords, "%.*s", (int)(end - colon - 1), colon + 1);
	}
}
