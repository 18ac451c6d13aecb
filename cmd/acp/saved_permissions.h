/* The rights that the user took away from a stored session, kept beside it. Clients restart us and
 * take the mode to be as they left it. More rights are never restored from a file. */
#pragma once

#include "acp/launch.h"

/* Does nothing for a session that is not stored. `usual` is the configured permission mode. */
int restraint_store(const char *session_id, struct rights rights, enum permission_mode usual,
		    struct error *why);
/* Tightens `rights` by what is stored, if anything is. */
int restraint_apply(const char *session_id, struct rights *rights, struct error *why);
