/* libcurl, loaded on first use. Its thirty libraries take longer to load than all the rest of a
 * run, so a program does that when it has started its children, and only if it must. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

#undef curl_easy_setopt
#undef curl_easy_getinfo

#define LIBCURL_CALLS(X) \
	X(global_init) \
	X(getdate) \
	X(slist_append) \
	X(slist_free_all) \
	X(easy_init) \
	X(easy_setopt) \
	X(easy_getinfo) \
	X(easy_perform) \
	X(easy_send) \
	X(easy_recv) \
	X(easy_strerror) \
	X(easy_cleanup) \
	X(multi_init) \
	X(multi_add_handle) \
	X(multi_perform) \
	X(multi_poll) \
	X(multi_info_read) \
	X(multi_remove_handle) \
	X(multi_cleanup)

struct libcurl {
#define X(name) __typeof__(curl_##name) *name;
	LIBCURL_CALLS(X)
#undef X
};

/* Valid after libcurl_load has succeeded. */
extern struct libcurl curl;

int libcurl_load(struct error *why);
