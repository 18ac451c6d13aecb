#include "tools/libarchive.h"

#include <dlfcn.h>

struct libarchive libarchive;

int libarchive_load(struct error *why)
{
	void *loaded = dlopen("libarchive.so.13", RTLD_LAZY | RTLD_LOCAL);
	bool complete = loaded != NULL;

#define X(name) complete = complete && (libarchive.name = dlsym(loaded, "archive_" #name));
	LIBARCHIVE_CALLS(X)
#undef X
	return complete ? 0 : error_set(why, FAULT_BAD_CONFIG, "%s; install libarchive", dlerror());
}
