#include "common/address.h"

#include <arpa/inet.h>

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

static bool is_public(const struct url_host *address)
{
	for (size_t i = 0; i < COUNT_OF(private_ranges); i++)
		if (url_host_matches(address, private_ranges[i]))
			return false;
	return IN6_IS_ADDR_V4MAPPED(&address->address) || url_host_matches(address, "2000::/3");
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
	bool is_loopback =
		url_host_matches(address, "127.0.0.0/8") || url_host_matches(address, "::1");

	if (is_loopback && text_equal(host->name, "localhost") && is_named(host, rules))
		return ADDRESS_ALLOWED;
	return is_public(address) || is_named(address, rules) ? ADDRESS_ALLOWED : ADDRESS_PRIVATE;
}
