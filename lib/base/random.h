#pragma once

#include <stdint.h>

struct random_id {
	char text[17];
};

uint64_t random_bits(void);
/* Sixteen hexadecimal digits. */
struct random_id random_id(void);
