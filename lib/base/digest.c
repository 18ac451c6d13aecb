#include "base/digest.h"

#include <sha2.h>

struct digest digest_of(const void *bytes, size_t length)
{
	struct digest digest;

	SHA256Data(bytes, length, digest.text);
	return digest;
}
