/* The text is known to be JSON, so its tokens come in the order of a walk over its tree. */
#include "json/locate.h"

#include <stdlib.h>
#include <string.h>

struct wanted {
	uintptr_t address;
	size_t line;
};

struct finder {
	const char *at;
	size_t line;
	struct wanted *wanted; /* sorted */
	size_t count;
};

static int compare_addresses(const void *a, const void *b)
{
	const struct wanted *first = a, *second = b;

	return (first->address > second->address) - (first->address < second->address);
}

static struct wanted *look_up(const struct finder *finder, const cJSON *value)
{
	return bsearch(&(struct wanted){ (uintptr_t)value }, finder->wanted, finder->count,
		       sizeof *finder->wanted, compare_addresses);
}

/* Steps over the next key, scalar or opening bracket. */
static void skip_token(struct finder *finder)
{
	const char *at = finder->at;

	for (; *at && strchr(" \t\r\n,:]}", *at); at++)
		finder->line += *at == '\n';
	if (*at == '"') {
		for (at++; *at != '"'; at++)
			at += *at == '\\';
		at++;
	} else {
		at += *at == '[' || *at == '{' ? 1 : strcspn(at, " \t\r\n,:]}");
	}
	finder->at = at;
}

static void walk(struct finder *finder, const cJSON *value)
{
	struct wanted *wanted = look_up(finder, value);

	skip_token(finder);
	if (wanted)
		wanted->line = finder->line;
	JSON_EACH(member, value) {
		if (cJSON_IsObject(value))
			skip_token(finder);
		walk(finder, member);
	}
}

void json_find_lines(const char *text, const cJSON *root, const cJSON *const *values, size_t *lines,
		     size_t count)
{
	AUTO_FREE struct wanted *wanted = xcalloc(count + 1, sizeof *wanted);
	struct finder finder = { text, 1, wanted, count };

	for (size_t i = 0; i < count; i++)
		wanted[i].address = (uintptr_t)values[i];
	qsort(wanted, count, sizeof *wanted, compare_addresses);
	walk(&finder, root);
	for (size_t i = 0; i < count; i++)
		lines[i] = look_up(&finder, values[i])->line;
}
