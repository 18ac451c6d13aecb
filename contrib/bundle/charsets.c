/* Linked into web_fetch, whose iconv must load the modules of the bundle's glibc. The worker of
 * that plugin cannot start a program, so nothing inherits the variable. */
#include <stdlib.h>

#include "search_path.h"

__attribute__((constructor)) static void use_bundled_charsets(void)
{
	int kept_open;
	AUTO_FREE char *dir = search_path_of("gconv", &kept_open);

	setenv("GCONV_PATH", dir, true);
}
