#include "http/libcurl.h"

#include <dlfcn.h>
#include <stdlib.h>

struct libcurl curl;

/* GnuTLS comes in for LDAP and RTMP, and would set itself up for nothing. A libcurl that uses it
 * for HTTPS asks for that by itself. */
static void *open_library(void)
{
	setenv("GNUTLS_NO_IMPLICIT_INIT", "1", true);
	void *library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);

	unsetenv("GNUTLS_NO_IMPLICIT_INIT");
	return library;
}

int libcurl_load(struct error *why)
{
	static void *library;

	if (library)
		return 0;
	void *loaded = open_library();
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
