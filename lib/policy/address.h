/* Which addresses a tool may connect to, once a host's name has passed the rules. */
#pragma once

#include "policy/host.h"

enum address_access {
	ADDRESS_ALLOWED,
	ADDRESS_DENIED,	 /* a deny rule covers the address */
	ADDRESS_PRIVATE, /* it is not public, or is the machine's own, and no rule names it */
};

/* `rules` are a call's, or NULL. An allow rule for a name does not allow a private address, because
 * the name's owner chooses what it resolves to. The exception is localhost, for loopback. */
enum address_access address_check(const struct url_host *host, const struct url_host *address,
				  const cJSON *rules);
/* Whether it is a loopback address, or a name that always means one. */
bool address_is_loopback(const struct url_host *host);

/* What was decided about the addresses of one host. Set the first two, and leave the rest zero. */
struct address_verdict {
	const struct url_host *host;
	const cJSON *rules;
	bool has_allowed;
	enum address_access access; /* why `refused` was refused */
	struct url_host refused;
};

/* For the address that is about to be connected to. Judging that one, and not an earlier look-up
 * of the name, defeats DNS rebinding. */
bool address_judge(struct address_verdict *verdict, const char *address);
/* For a host that the user's proxy will connect to, at an address that we cannot see. False if
 * any of the addresses that we find is refused. Behind such a proxy we often find none. */
bool address_judge_all(struct address_verdict *verdict);
/* After a connection has failed: ADDRESS_ALLOWED unless `refused` is the reason. */
enum address_access address_refusal(const struct address_verdict *verdict);
