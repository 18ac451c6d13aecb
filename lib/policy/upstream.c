#include "policy/upstream.h"

#include <stdlib.h>

#include "base/text.h"
#include "policy/address.h"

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
