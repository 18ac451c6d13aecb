#include "policy/host.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/url.h"

enum { ADDRESS_BITS = 128, MAPPED_BITS = 96 };

struct host_pattern {
	struct url_host host; /* port 0 for any */
	bool is_below;
	int bits;
};

static int read_number(const char *text, int most)
{
	size_t digits = strspn(text, "0123456789");
	long number = digits > 0 && digits < 6 && !text[digits] ? strtol(text, NULL, 10) : -1;

	return number <= most ? (int)number : -1;
}

/* inet_aton takes what resolvers take: 127.1, 0x7f.0.0.1 and 2130706433 are one address. */
static bool read_address(struct url_host *host)
{
	struct in_addr four;

	if (inet_aton(host->name, &four)) {
		host->address.s6_addr16[5] = 0xFFFF;
		host->address.s6_addr32[3] = four.s_addr;
	} else if (inet_pton(AF_INET6, host->name, &host->address) != 1) {
		return false;
	}
	if (IN6_IS_ADDR_V4MAPPED(&host->address))
		return inet_ntop(AF_INET, &host->address.s6_addr32[3], host->name,
				 sizeof host->name);
	return inet_ntop(AF_INET6, &host->address, host->name, sizeof host->name);
}

bool url_host_set(struct url_host *host, const char *name, int port)
{
	size_t length = strlen(name);

	*host = (struct url_host){ .port = port };
	length -= length > 0 && name[length - 1] == '.';
	if (length == 0 || length >= sizeof host->name || name[0] == '.' || strstr(name, ".."))
		return false;
	for (size_t i = 0; i < length; i++)
		host->name[i] = name[i] >= 'A' && name[i] <= 'Z' ? (char)(name[i] | 0x20) : name[i];
	if (host->name[strspn(host->name, "abcdefghijklmnopqrstuvwxyz0123456789-_.:")])
		return false;
	host->is_address = read_address(host);
	return port >= 0 && (host->is_address || !strchr(name, ':'));
}

bool url_host_from_socket(struct url_host *host, const struct sockaddr *address, int port)
{
	char text[NI_MAXHOST];
	socklen_t size = address->sa_family == AF_INET ? sizeof(struct sockaddr_in) :
							 sizeof(struct sockaddr_in6);

	return getnameinfo(address, size, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0 &&
	       url_host_set(host, text, port);
}

char *url_host_authority(const struct url_host *host)
{
	return xasprintf(strchr(host->name, ':') ? "[%s]:%d" : "%s:%d", host->name, host->port);
}

static bool set_from_url(struct url_host *host, const struct url *url, int port)
{
	if (*url->host != '[')
		return url_host_set(host, url->host, port);
	AUTO_FREE char *address = xstrndup(url->host + 1, strlen(url->host) - 2);

	return strchr(address, ':') && url_host_set(host, address, port);
}

bool url_host_read(struct url_host *host, const char *text)
{
	AUTO_URL struct url url;

	if (!url_parse(&url, text) || !url_is_http(&url))
		return false;
	/* Parsers disagree on whether one of these ends the host, so a user name may hold none. */
	if (url.userinfo && (strpbrk(url.userinfo, "\\ \t\r\n") || json_has_nul(url.userinfo)))
		return false;
	return set_from_url(host, &url, url_http_port(&url));
}

/* NAME:PORT, [ADDRESS] or [ADDRESS]:PORT */
static bool read_authority(struct url_host *host, const char *authority)
{
	AUTO_FREE char *text = xasprintf("http://%s", authority);
	AUTO_URL struct url url = { 0 };

	return !strpbrk(authority, "@?#") && url_parse(&url, text) && url_is_http(&url) &&
	       set_from_url(host, &url, url.port ? url_http_port(&url) : 0);
}

static bool read_pattern(struct host_pattern *pattern, const char *text)
{
	const char *below = text_after(text, "*."), *slash = strchr(text, '/');
	AUTO_FREE char *name = xstrndup(below ?: text, strcspn(below ?: text, "/"));

	*pattern = (struct host_pattern){ .is_below = below != NULL, .bits = ADDRESS_BITS };
	if (!url_host_set(&pattern->host, name, 0) && !read_authority(&pattern->host, name))
		return false;
	if (!slash)
		return !below || !pattern->host.is_address;
	int implied = strchr(name, ':') ? 0 : MAPPED_BITS;
	int bits = read_number(slash + 1, ADDRESS_BITS - implied);

	pattern->bits = implied + bits;
	return bits >= 0 && !below && pattern->host.is_address && !pattern->host.port;
}

bool url_host_pattern_is_valid(const char *pattern)
{
	return read_pattern(&(struct host_pattern){ 0 }, pattern);
}

bool url_host_from_pattern(struct url_host *host, const char *text)
{
	struct host_pattern pattern;

	if (strpbrk(text, "*/") || !read_pattern(&pattern, text))
		return false;
	*host = pattern.host;
	return true;
}

static bool share_bits(const uint8_t *a, const uint8_t *b, int bits)
{
	size_t bytes = (size_t)bits / 8;

	return memcmp(a, b, bytes) == 0 &&
	       (bits % 8 == 0 || (a[bytes] ^ b[bytes]) >> (8 - bits % 8) == 0);
}

bool url_host_matches(const struct url_host *host, const char *text)
{
	struct host_pattern pattern;

	if (!read_pattern(&pattern, text) || pattern.host.is_address != host->is_address ||
	    (pattern.host.port && pattern.host.port != host->port))
		return false;
	if (host->is_address)
		return share_bits(host->address.s6_addr, pattern.host.address.s6_addr,
				  pattern.bits);
	if (!pattern.is_below)
		return text_equal(host->name, pattern.host.name);
	for (const char *dot = host->name; (dot = strchr(dot, '.'));)
		if (text_equal(++dot, pattern.host.name))
			return true;
	return false;
}

const char *url_host_find(const struct url_host *host, const cJSON *patterns)
{
	JSON_EACH(pattern, patterns)
		if (url_host_matches(host, json_string(pattern) ?: ""))
			return json_string(pattern);
	return NULL;
}

bool url_host_is_permitted(const struct url_host *host, const cJSON *rules)
{
	const cJSON *allow = json_get(rules, "allow");

	return !url_host_find(host, json_get(rules, "deny")) &&
	       (!allow || url_host_find(host, allow));
}
