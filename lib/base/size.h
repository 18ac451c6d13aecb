/* Numbers of bytes as people write them, in powers of 1024. */
#pragma once

#include <stdint.h>

/* Reads "0", "500M", "1.5GB" or "2GiB". Returns -1 for anything else. */
int64_t size_parse(const char *text);

struct size_text {
	char text[24];
};

/* Rounds to one decimal, as in "1.5G". */
struct size_text size_format(int64_t bytes);
