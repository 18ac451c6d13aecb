/*
 * Host rules. agent-run checks a call's URL against them, and passes them to the tool as the call's
 * `rules`. The tool checks each redirect and each resolved address with the same functions, and
 * so does the proxy for --allow-host.
 *
 * A pattern is a name, *.name for all below it, an address, or a range such as 10.0.0.0/8. All
 * but a range may end in :PORT, with an IPv6 address then in brackets.
 */
#pragma once

#include <netinet/in.h>

#include "json/json.h"

struct url_host {
	char name[256]; /* in lower case, without a final dot; an address in its usual form */
	int port;
	bool is_address;
	struct in6_addr address; /* IPv4 is mapped into IPv6 */
};

/* False unless it is an http or https URL in which no parser could find another host. */
bool url_host_read(struct url_host *host, const char *url);
/* From a name or an address alone, as a resolver gives it. */
bool url_host_set(struct url_host *host, const char *name, int port);
bool url_host_from_socket(struct url_host *host, const struct sockaddr *address, int port);
/* False unless the pattern is one name or address. The port is 0 if it names none. */
bool url_host_from_pattern(struct url_host *host, const char *pattern);
/* HOST:PORT, with an IPv6 address in brackets. The caller frees it. */
char *url_host_authority(const struct url_host *host);

bool url_host_pattern_is_valid(const char *pattern);
bool url_host_matches(const struct url_host *host, const char *pattern);
/* The first pattern of an array that matches, or NULL. */
const char *url_host_find(const struct url_host *host, const cJSON *patterns);
/* By a call's `rules`, which may be NULL. */
bool url_host_is_permitted(const struct url_host *host, const cJSON *rules);
