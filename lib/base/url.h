/*
 * URLs, and references to them, as RFC 3986 reads them. Characters that the RFC would have
 * percent-encoded, such as spaces and letters outside ASCII, are accepted as people type them.
 * Nothing is decoded or normalised: each part comes back as it was written.
 */
#pragma once

#include "base/buf.h"

/* Longer text is no URL. The limit bounds the parser's recursion. */
#define URL_MAX (32 * KIB)

/* SCHEME://USERINFO@HOST:PORT/PATH?QUERY#FRAGMENT. A part that is absent is NULL, but for the
 * path, which is "". An IPv6 host keeps its brackets. */
struct url {
	char *scheme, *userinfo, *host, *port, *path, *query, *fragment;
};

#define AUTO_URL AUTO(url_release)
void url_release(struct url *url);

/* Each returns false, and leaves every part NULL, if the text is not a URL or a reference. */
bool url_parse(struct url *url, const char *text);
/* Where a reference leads from an absolute base. */
bool url_resolve(struct url *url, const char *base, const char *reference);

/* The caller frees it. */
char *url_format(const struct url *url);
/* Whether it has a host, and its scheme is http or https. */
bool url_is_http(const struct url *url);
/* The port that an http or https URL names or implies; -1 if that is out of range. */
int url_http_port(const struct url *url);

/* Drops the path's final slashes, and appends the suffix. */
void url_extend_path(struct url *url, const char *suffix);
/* The same, but appends nothing if the path already ends in the suffix. */
void url_end_path_with(struct url *url, const char *suffix);
/* Appends "NAME=VALUE" pairs, already encoded, to the query. NULL appends nothing. */
void url_extend_query(struct url *url, const char *parameters);

/* Percent-encodes every byte but ASCII letters, digits, "-._~" and those in `keep`. */
void url_append_encoded(struct buf *out, const char *bytes, size_t length, const char *keep);
/* The result may hold NUL bytes. A '%' that starts no escape stays as it is. */
void url_append_decoded(struct buf *out, const char *text);
