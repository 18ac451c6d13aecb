/* The linker sends the programs' calls here. A system of another libc has no C.UTF-8 that glibc can
 * load, so a failed call is repeated with the bundle's. LOCPATH is set only meanwhile, since a
 * child must not inherit it. */
#include <locale.h>
#include <stdlib.h>

#include "base/io.h"
#include "search_path.h"

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
__typeof__(setlocale) __real_setlocale, __wrap_setlocale;
__typeof__(newlocale) __real_newlocale, __wrap_newlocale;

/* Takes the value over, and returns the one that it replaces. Either may be NULL. */
static char *swap_locale_path(char *value)
{
	const char *found = getenv("LOCPATH");
	char *replaced = found ? xstrdup(found) : NULL;

	if (value)
		setenv("LOCPATH", value, true);
	else
		unsetenv("LOCPATH");
	free(value);
	return replaced;
}

char *__wrap_setlocale(int category, const char *name)
{
	char *chosen = __real_setlocale(category, name);

	if (chosen)
		return chosen;
	AUTO_CLOSE int dir = -1;
	char *users = swap_locale_path(search_path_of("locale", &dir));

	chosen = __real_setlocale(category, name);
	free(swap_locale_path(users));
	return chosen;
}

locale_t __wrap_newlocale(int categories, const char *name, locale_t base)
{
	locale_t made = __real_newlocale(categories, name, base);

	if (made)
		return made;
	AUTO_CLOSE int dir = -1;
	char *users = swap_locale_path(search_path_of("locale", &dir));

	made = __real_newlocale(categories, name, base);
	free(swap_locale_path(users));
	return made;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */
