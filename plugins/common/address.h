/* Which addresses a tool may connect to, once a host's name has passed the rules. */
#pragma once

#include "policy/host.h"

enum address_access {
	ADDRESS_ALLOWED,
	ADDRESS_DENIED,	 /* a deny rule covers the address */
	ADDRESS_PRIVATE, /* it is not on the public internet, and no allow rule names it */
};

/* `rules` are a call's, or NULL. An allow rule for a name does not allow a private address, because
 * the name's owner chooses what it resolves to. The exception is localhost, for loopback. */
enum address_access address_check(const struct url_host *host, const struct url_host *address,
				  const cJSON *rules);
