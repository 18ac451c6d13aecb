#include "sandbox/cache_wheels.h"

#include <ctype.h>

#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "sandbox/cache_seed.h"

enum { WHOLE_MAX = 30 };

struct packages {
	struct strings names;
	struct table set;
};

/* The name that the text starts with, as a wheel spells it. The caller frees it. */
static char *normalise(const char *text, const char *separators)
{
	AUTO_BUF struct buf name = { 0 };

	for (; *text && (isalnum((unsigned char)*text) || strchr(separators, *text)); text++)
		buf_putc(&name, strchr(separators, *text) ? '_' : (char)tolower(*text));
	return buf_detach(&name);
}

/* Returns the length of the name. */
static size_t want(struct packages *wanted, const char *text)
{
	AUTO_FREE char *name = normalise(text, "-_.");

	if (!table_get(&wanted->set, name)) {
		strings_add(&wanted->names, name);
		table_put(&wanted->set, wanted->names.items[wanted->names.count - 1], "");
	}
	return strlen(name);
}

static void want_required(struct packages *wanted, const char *info)
{
	AUTO_FREE char *path = path_join(info, "METADATA");
	AUTO_BUF struct buf text = { 0 };

	if (file_read(path, &text, MIB, &(struct error){ 0 }) < 0)
		return;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && line[0];) {
		const char *name = text_after(line, "Requires-Dist: ");

		if (name && !strstr(line, "extra =="))
			want(wanted, name);
	}
}

/* A lock file has the address of each wheel that it allows. `info` is NAME-VERSION.dist-info. */
static bool is_other_version(const char *info, const char *requirements)
{
	AUTO_FREE char *any = xasprintf("/%.*s-", (int)strcspn(info, "-"), info);
	AUTO_FREE char *exact = xasprintf("/%.*s", (int)(strrchr(info, '.') - info), info);

	return strcasestr(requirements, any) && !strcasestr(requirements, exact);
}

void cache_select_wheels(struct strings *dirs, const char *archive, const char *requirements)
{
	AUTO_STRINGS struct strings infos = { 0 };
	struct packages wanted = { 0 };

	/* hatchling asks for this one only while it builds. */
	want(&wanted, "editables");
	for (const char *at = requirements; *at;)
		at += want(&wanted, at) ?: 1;
	cache_glob(&infos, archive, "*/*.dist-info");
	for (size_t known = 0; known < wanted.names.count;) {
		known = wanted.names.count;
		for (size_t i = 0; i < infos.count; i++) {
			char *path = infos.items[i], *info = basename(path);
			AUTO_FREE char *name = normalise(info, "_.");

			if (!path[0] ||
			    (infos.count > WHOLE_MAX && (!table_get(&wanted.set, name) ||
							 is_other_version(info, requirements))))
				continue;
			want_required(&wanted, path);
			strings_addf(dirs, "%.*s", (int)(info - 1 - path), path);
			path[0] = '\0';
		}
	}
	table_release(&wanted.set);
	strings_release(&wanted.names);
}
