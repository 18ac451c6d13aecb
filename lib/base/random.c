#include "base/random.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

uint64_t random_bits(void)
{
	uint64_t bits;

	if (getentropy(&bits, sizeof bits) < 0)
		err(EXIT_INTERNAL, "getentropy");
	return bits;
}

struct random_id random_id(void)
{
	struct random_id id;

	snprintf(id.text, sizeof id.text, "%016" PRIx64, random_bits());
	return id;
}
