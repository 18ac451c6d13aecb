/* Which addresses a tool may connect to, once a host's name has passed the rules. */
#pragma once

#include "policy/host.h"

enum reach {
	REACH_OPEN,
	REACH_DENIED,  /* a deny rule covers the address */
	REACH_PRIVATE, /* it is not on the public internet, and no allow rule names it */
};

/* `rules` are a call's, or NULL. A rule for a name does not open a private address, since whoever
 * owns the name chooses where it leads; but one for localhost opens loopback. */
enum reach reach_of(const struct url_host *host, const struct url_host *address,
		    const cJSON *rules);
