#include "render/dialect.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* The environment cannot tell: ninja sets nothing there, and passes on what make has set. */
enum dialect dialect_detect(void)
{
	for (long pid = getppid(); pid > 0;) {
		AUTO_FREE char *path = xasprintf("/proc/%ld/stat", pid);
		AUTO_BUF struct buf line = { 0 };
		struct error ignored;

		/* "PID (NAME) STATE PARENT ..." */
		if (file_read(path, &line, 4 * KIB, &ignored) < 0 || !strrchr(line.data, ')'))
			break;
		if (strstr(line.data, " (ninja") || strstr(line.data, " (samu)"))
			return DIALECT_NINJA;
		if (strstr(line.data, "make) "))
			break;
		pid = strtol(strrchr(line.data, ')') + strlen(") S"), NULL, 10);
	}
	return DIALECT_MAKE;
}

/* make reads a name as a pattern first, and keeps it only if that matches nothing else. */
static bool matches_other_files(const char *name)
{
	AUTO(globfree) glob_t found = { 0 };

	return strpbrk(name, "*?[") && glob(name, 0, NULL, &found) == 0 &&
	       (found.gl_pathc > 1 || !text_equal(found.gl_pathv[0], name));
}

/* Whether make would take it for an order, a member of an archive or a home directory. */
static bool is_reserved(const char *name)
{
	static const char *const words[] = { "define",	 "endef",    "export",	 "override",
					     "private",	 "undefine", "unexport", "include",
					     "-include", "sinclude", "ifdef",	 "ifndef",
					     "ifeq",	 "ifneq",    "else",	 "endif",
					     "vpath",	 "load",     "-load" };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (text_equal(name, words[i]))
			return true;
	return name[0] == '~' || strchr(") &", name[strlen(name) - 1]) ||
	       (name[0] == '.' && !name[1 + strspn(name + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")]);
}

bool dialect_can_name(enum dialect dialect, const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at < ' ' || strchr("\\;|", *at))
			return false;
	if (!*name)
		return false;
	if (dialect == DIALECT_NINJA)
		return !strpbrk(name, "\"&'*<>?^`\x7f") && name[strlen(name) - 1] != ':';
	return !is_reserved(name) && !matches_other_files(name);
}

enum place { MAKE_TARGET, MAKE_PREREQUISITE, NINJA_ANYWHERE };

static void append_name(struct buf *out, const char *name, enum place place)
{
	for (const char *at = name; *at; at++) {
		if (*at == '=' && place != NINJA_ANYWHERE) {
			/* Bare or escaped, it would make the line an assignment. */
			buf_puts(out, "$(strip =)");
			continue;
		}
		if (*at == '$')
			buf_putc(out, '$');
		else if (strchr(" #:", *at) || (*at == '%' && place == MAKE_TARGET))
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
}

void dialect_write_rules(enum dialect dialect, struct buf *out, const char *target,
			 const struct strings *names)
{
	bool is_make = dialect != DIALECT_NINJA;

	append_name(out, target, is_make ? MAKE_TARGET : NINJA_ANYWHERE);
	buf_putc(out, ':');
	for (size_t i = 0; i < names->count; i++) {
		buf_puts(out, " \\\n  ");
		append_name(out, names->items[i], is_make ? MAKE_PREREQUISITE : NINJA_ANYWHERE);
	}
	buf_putc(out, '\n');
	/* With a rule of its own, a file that has been deleted counts as changed. */
	for (size_t i = 0; is_make && i < names->count; i++) {
		append_name(out, names->items[i], MAKE_TARGET);
		buf_puts(out, ":\n");
	}
}
