#include "prove/conventions.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <assert.h>
#include <fnmatch.h>
#include <pcre2.h>

#include "base/embed.h"
#include "base/glob.h"
#include "base/table.h"
#include "base/text.h"

EMBED(conventions_text, "cmd/prove/conventions.json");

static const char *const kind_names[] = {
	[FILE_SOURCE] = "source",
	[FILE_TEST] = "test",
	[FILE_CONFIG] = "config",
	[FILE_OVERRIDE] = "override",
	[FILE_MIXED] = "mixed",
	[FILE_RUNNER] = "runner",
	[FILE_INSTALLATION] = "installation",
	[FILE_DEPENDENCY] = "dependency",
	[FILE_PRODUCT] = "product",
	[FILE_CACHE] = "cache",
};

static const cJSON *conventions(const char *field)
{
	static cJSON *data;

	if (!data)
		data = json_parse(conventions_text, strlen(conventions_text), JSON_STRICT,
				  &(struct error){ 0 });
	return json_get(data, field);
}

static bool matches_glob(const char *glob, const char *path)
{
	if (glob[0] == '/')
		return glob_match(glob + 1, path, 0);
	if (!strchr(glob, '/'))
		return fnmatch(glob, basename(path), 0) == 0;
	for (const char *rest = path; rest; rest = text_after(strchrnul(rest, '/'), "/"))
		if ((glob[0] == '*' || glob[0] == rest[0]) && glob_match(glob, rest, 0))
			return true;
	return false;
}

static bool matches_any(const cJSON *globs, const char *path)
{
	/* A directory's glob gets one more component, or it would match a file called "test" too.
	 */
	JSON_EACH(glob, globs) {
		const char *text = json_string(glob), *below = strstr(text, "/**");
		AUTO_FREE char *strict = below ? xasprintf("%s/*", text) : NULL;

		if (matches_glob(strict ?: text, path))
			return true;
	}
	return false;
}

const cJSON *convention_find(const char *path, bool is_new)
{
	JSON_EACH(convention, conventions("files"))
		if ((is_new || !json_get_bool(convention, "only_new")) &&
		    matches_any(json_get(convention, "paths"), path))
			return convention;
	return NULL;
}

enum file_kind convention_kind(const cJSON *convention)
{
	for (size_t i = 0; i < COUNT_OF(kind_names); i++)
		if (json_member_is(convention, "kind", kind_names[i]))
			return (enum file_kind)i;
	return FILE_SOURCE;
}

bool convention_is_installed(const char *path)
{
	JSON_EACH(convention, conventions("files"))
		if (convention_kind(convention) == FILE_DEPENDENCY &&
		    matches_any(json_get(convention, "paths"), path))
			return true;
	return false;
}

bool convention_is_relocated(const char *path)
{
	return matches_any(conventions("relocated"), path);
}

const char *convention_pattern(const char *name)
{
	return json_get_string(conventions("patterns"), name);
}

static const pcre2_code *compile(const char *pattern)
{
	static struct table compiled;
	pcre2_code *code = table_get_at(&compiled, pattern);
	PCRE2_SIZE offset;
	int error;

	if (code)
		return code;
	code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
			     PCRE2_MULTILINE | PCRE2_DUPNAMES, &error, &offset, NULL);
	assert(code);
	table_put_at(&compiled, pattern, code);
	return code;
}

/* Several groups may have the name, of which one has matched. */
static void find_key(struct search *search, const pcre2_code *code, const PCRE2_SIZE *offsets)
{
	PCRE2_SPTR entry, last;
	int size = pcre2_substring_nametable_scan(code, (PCRE2_SPTR) "key", &entry, &last);

	search->key_start = search->start;
	search->key_end = search->end;
	for (; size > 0 && entry <= last; entry += size) {
		const PCRE2_SIZE *group = offsets + 2 * (size_t)(entry[0] << 8 | entry[1]);

		if (group[0] != PCRE2_UNSET) {
			search->key_start = group[0];
			search->key_end = group[1];
		}
	}
}

bool search_next(struct search *search)
{
	if (!search->pattern)
		return false;
	const pcre2_code *code = compile(search->pattern);
	pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
	int found = pcre2_match(code, (PCRE2_SPTR)search->text, search->length, search->end,
				PCRE2_NOTEMPTY, match, NULL);

	if (found > 0) {
		const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(match);

		search->start = offsets[0];
		search->end = offsets[1];
		find_key(search, code, offsets);
	}
	search->gave_up = found < PCRE2_ERROR_NOMATCH;
	pcre2_match_data_free(match);
	return found > 0;
}

char *search_key(const struct search *search)
{
	return xstrndup(search->text + search->key_start, search->key_end - search->key_start);
}

size_t convention_count(const char *name, const char *text)
{
	struct search search = { convention_pattern(name), text, strlen(text) };
	size_t count = 0;

	while (search_next(&search))
		count++;
	return count;
}
