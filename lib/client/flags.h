/* The user's flags, on their way to a child agent-run, which reads the config for itself. */
#pragma once

#include "base/options.h"

/* Removes every --NAME and --NAME=VALUE. */
void flags_remove(struct strings *flags, const char *name);
/* Puts --NAME=VALUE in their place. */
void flags_set(struct strings *flags, const char *name, const char *value);
/* Names the session, in place of --continue. With --no-session it does nothing. */
void flags_set_session(struct strings *flags, const char *id);
