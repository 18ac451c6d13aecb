#pragma once

#include <stddef.h>

struct digest {
	char text[65];
};

/* SHA-256, in hexadecimal. */
struct digest digest_of(const void *bytes, size_t length);
