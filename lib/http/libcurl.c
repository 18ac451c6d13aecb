#include "http/libcurl.h"

#include <dlfcn.h>

struct libcurl curl;

int libcurl_load(struct error *why)
{
	static void *library;

	if (library)
		return 0;
	void *loaded = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
	bool complete = loaded != NULL;

#define X(name) complete = complete && (curl.name = dlsym(loaded, "curl_" #name));
	LIBCURL_CALLS(X)
#undef X
	if (!complete)
		return error_set(why, FAULT_BAD_CONFIG, "%s; install libcurl", dlerror());
	if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return error_set(why, FAULT_INTERNAL_ERROR, "libcurl cannot start");
	library = loaded;
	return 0;
}
