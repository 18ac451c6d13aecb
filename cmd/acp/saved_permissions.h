/*
 * Plan mode, or a permission mode tighter than the configured one, saved beside a stored session.
 * Editors restart us and assume that the mode is as they left it. The file can only tighten rights,
 * so nobody gains any by writing it.
 */
#pragma once

#include "acp/settings.h"

/* Does nothing for a session that is not stored. `configured` is from the flags and config. */
int saved_permissions_write(const char *session_id, struct session_rights rights,
			    enum permission_mode configured, struct error *why);
/* Tightens `rights` by what is stored, if anything is. */
int saved_permissions_apply(const char *session_id, struct session_rights *rights,
			    struct error *why);
