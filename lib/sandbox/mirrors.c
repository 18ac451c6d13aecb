#include "sandbox/mirrors.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fnmatch.h>
#include <pcre2.h>
#include <unistd.h>

#include "base/text.h"

static const char *const variables[] = {
	"GO@(PROXY|NOPROXY|SUMDB|NOSUMDB|PRIVATE|INSECURE|FLAGS|TOOLCHAIN)",
	"PIP_@(?(EXTRA_)INDEX_URL|FIND_LINKS|NO_INDEX|TRUSTED_HOST|CERT|?(DEFAULT_)TIMEOUT)",
	"UV_@(?(DEFAULT_)INDEX|?(EXTRA_)INDEX_URL|INDEX_STRATEGY|FIND_LINKS|INSECURE_HOST|OFFLINE)",
	"UV_@(NATIVE_TLS|SYSTEM_CERTS|HTTP_TIMEOUT|EXCLUDE_NEWER|PYTHON|PYTHON_INSTALL_MIRROR)",
	"CARGO_@(REGISTRIES_*_@(INDEX|PROTOCOL)|REGISTRY_DEFAULT|NET_OFFLINE)",
	"?(p)npm_config_?(@*:)registry",
	"?(P)NPM_CONFIG_REGISTRY",
	"COREPACK_NPM_REGISTRY",
	"MVNW_REPOURL",
};

/* A URL's user and password, even with a slash that should have been encoded, or else its query. */
static const char url_credentials[] =
	"https?://\\K(?:[^\\s/:[<>]*:(?!\\d+(?:[/,|\"'<\\s]|$))(?:(?!://)[^\\s<>])*@|[^\\s/<>]*@)";
static const char url_query[] = "https?://[^\\s?\"'<]*\\K\\?[^\\s\"'<,]*";

void mirrors_erase(struct buf *text)
{
	if (text->data)
		explicit_bzero(text->data, text->capacity);
	buf_release(text);
}

enum selection { KEEP_MATCHES, DROP_MATCHES };

/* Each match that is kept gets a line. If the search fails, nothing further is kept. */
static void select_text(struct buf *text, const char *pattern, enum selection selection)
{
	int fault;
	PCRE2_SIZE place;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
					 PCRE2_MULTILINE, &fault, &place, NULL);
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	const PCRE2_SIZE *span = pcre2_get_ovector_pointer(match);
	const char *all = buf_text(text);
	struct buf kept = { 0 };
	size_t at = 0;

	buf_reserve(&kept, text->length + 1);
	while ((fault = pcre2_match(code, (PCRE2_SPTR)all, text->length, at, PCRE2_NOTEMPTY, match,
				    NULL)) >= 0) {
		if (selection == KEEP_MATCHES)
			buf_printf(&kept, "%.*s\n", (int)(span[1] - span[0]), all + span[0]);
		else
			buf_append(&kept, all + at, span[0] - at);
		at = span[1];
	}
	buf_puts(&kept, selection == DROP_MATCHES && fault == PCRE2_ERROR_NOMATCH ? all + at : "");
	pcre2_match_data_free(match);
	pcre2_code_free(code);
	mirrors_erase(text);
	*text = kept;
}

static void clean_urls(struct buf *text)
{
	if (!strpbrk(buf_text(text), "@?"))
		return;
	select_text(text, url_credentials, DROP_MATCHES);
	select_text(text, url_query, DROP_MATCHES);
}

void mirrors_inherit(struct strings *environment)
{
	for (char **variable = environ; *variable; variable++) {
		AUTO_FREE char *name = xstrndup(*variable, strcspn(*variable, "="));
		AUTO_BUF struct buf text = { 0 };

		for (size_t i = 0; i < COUNT_OF(variables) && text.length == 0; i++)
			if (fnmatch(variables[i], name, FNM_EXTMATCH) == 0)
				buf_puts(&text, *variable);
		clean_urls(&text);
		if (text.length > 0)
			strings_add(environment, text.data);
	}
}

void mirrors_filter(struct buf *text, const cJSON *file)
{
	const char *keep = json_get_string(file, "keep");
	const char *element = json_get_string(file, "within");

	JSON_EACH(pattern, json_get(file, "drop"))
		select_text(text, json_string(pattern), DROP_MATCHES);
	if (keep)
		select_text(text, keep, KEEP_MATCHES);
	clean_urls(text);
	if (!element)
		return;
	AUTO_FREE char *inner = buf_detach(text);

	buf_printf(text, "<%s>\n%s</%s>\n", element, inner, element);
}

char *mirrors_setting(const struct buf *text, const char *name)
{
	AUTO_FREE char *pattern = xasprintf("(?s:<!--.*?-->)(*SKIP)(*FAIL)|(?:^[ \\t]*|<)%s[ \\t]*"
					    "[=:>][ \\t\"']*\\K[^\"'<\\n]*[^\"'<\\s]",
					    name);
	AUTO_BUF struct buf values = { 0 };

	if (!strstr(buf_text(text), name))
		return NULL;
	buf_puts(&values, text->data);
	select_text(&values, pattern, KEEP_MATCHES);
	return values.length ? xstrndup(values.data, strcspn(values.data, "\n")) : NULL;
}
