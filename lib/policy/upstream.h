/* The user's own proxy, as the usual environment variables name it. */
#pragma once

#include "policy/host.h"

/* The variables that name a proxy, and those that list the hosts to reach without one. */
#define UPSTREAM_VARIABLES "http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY"
#define UPSTREAM_BYPASS_VARIABLES "no_proxy NO_PROXY"

/* The proxy through which to reach a host, borrowed from the environment; or NULL for none. This
 * machine's loopback is always reached directly. */
const char *upstream_for(const struct url_host *host, bool is_plain_http);
/* Adds the passwords in those variables. A password may be too short to mask, so the value that
 * holds it is added too. */
void upstream_list_passwords(struct strings *passwords);
