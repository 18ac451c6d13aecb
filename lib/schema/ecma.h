/* Rewrites a regular expression of ECMA-262, as read with its `u` flag, for PCRE2. */
#pragma once

#include "base/buf.h"

struct translation {
	struct buf text;
	bool is_foreign; /* it uses syntax that only other dialects have, which was left as it is */
	bool refers_back;
};

/* The caller releases `text`. Faults in the syntax are left for PCRE2 to find. */
struct translation ecma_translate(const char *source);
