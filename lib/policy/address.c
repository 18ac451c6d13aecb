#include "policy/address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>

#include "base/text.h"

static const char *const private_ranges[] = {
	"0.0.0.0/8",	  /* this host */
	"10.0.0.0/8",	  /* private */
	"100.64.0.0/10",  /* carriers, and some VPNs */
	"127.0.0.0/8",	  /* loopback */
	"168.63.129.16",  /* Azure's platform services */
	"169.254.0.0/16", /* link-local, with the clouds' metadata */
	"172.16.0.0/12",  /* private */
	"192.0.0.0/24",	  /* protocol assignments */
	"192.168.0.0/16", /* private */
	"198.18.0.0/15",  /* benchmarks */
	"224.0.0.0/3",	  /* multicast, reserved and broadcast */
	"2001::/32",	  /* Teredo and 6to4, which carry any IPv4 address */
	"2002::/16",
};

/* A service that listens on every interface answers on the machine's public address too, and
 * usually behind the firewall. */
static bool is_own(const struct url_host *address)
{
	struct ifaddrs *all;
	bool is_found = false;

	if (getifaddrs(&all) < 0)
		return false;
	for (const struct ifaddrs *each = all; each && !is_found; each = each->ifa_next) {
		struct url_host own;

		is_found = each->ifa_addr && url_host_from_socket(&own, each->ifa_addr, 0) &&
			   text_equal(own.name, address->name);
	}
	freeifaddrs(all);
	return is_found;
}

bool address_is_loopback(const struct url_host *host)
{
	return url_host_matches(host, "127.0.0.0/8") || url_host_matches(host, "::1") ||
	       url_host_matches(host, "localhost") || url_host_matches(host, "*.localhost");
}

static bool is_public(const struct url_host *address)
{
	for (size_t i = 0; i < COUNT_OF(private_ranges); i++)
		if (url_host_matches(address, private_ranges[i]))
			return false;
	return (IN6_IS_ADDR_V4MAPPED(&address->address) || url_host_matches(address, "2000::/3")) &&
	       !is_own(address);
}

static bool is_named(const struct url_host *host, const cJSON *rules)
{
	return url_host_find(host, json_get(rules, "allow")) ||
	       url_host_find(host, json_get(rules, "named"));
}

enum address_access address_check(const struct url_host *host, const struct url_host *address,
				  const cJSON *rules)
{
	if (url_host_find(address, json_get(rules, "deny")))
		return ADDRESS_DENIED;
	/* NAT64 passes the connection on to the IPv4 address in the last four bytes. */
	if (url_host_matches(address, "64:ff9b::/96")) {
		char text[INET_ADDRSTRLEN];
		struct url_host behind;

		inet_ntop(AF_INET, &address->address.s6_addr32[3], text, sizeof text);
		url_host_set(&behind, text, address->port);
		return address_check(host, &behind, rules);
	}
	if (address_is_loopback(address) && text_equal(host->name, "localhost") &&
	    is_named(host, rules))
		return ADDRESS_ALLOWED;
	return is_public(address) || is_named(address, rules) ? ADDRESS_ALLOWED : ADDRESS_PRIVATE;
}

static bool judge(struct address_verdict *verdict, const struct url_host *address)
{
	enum address_access access = address_check(verdict->host, address, verdict->rules);

	verdict->has_allowed |= access == ADDRESS_ALLOWED;
	/* Of several addresses, IPv4 is the one to name: a service is more likely to be there. */
	if (access != ADDRESS_ALLOWED &&
	    (verdict->access == ADDRESS_ALLOWED || strchr(verdict->refused.name, ':'))) {
		verdict->access = access;
		verdict->refused = *address;
	}
	return access == ADDRESS_ALLOWED;
}

bool address_judge(struct address_verdict *verdict, const char *text)
{
	struct url_host address;

	return url_host_set(&address, text, verdict->host->port) && judge(verdict, &address);
}

bool address_judge_all(struct address_verdict *verdict)
{
	const struct addrinfo wanted = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *all;

	if (getaddrinfo(verdict->host->name, NULL, &wanted, &all) != 0)
		return true;
	for (const struct addrinfo *each = all; each; each = each->ai_next) {
		struct url_host address;

		if (url_host_from_socket(&address, each->ai_addr, verdict->host->port))
			judge(verdict, &address);
	}
	freeaddrinfo(all);
	verdict->has_allowed = false;
	return verdict->access == ADDRESS_ALLOWED;
}

enum address_access address_refusal(const struct address_verdict *verdict)
{
	return verdict->has_allowed ? ADDRESS_ALLOWED : verdict->access;
}
