/* Time, always in milliseconds. */
#pragma once

#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
/* A deadline that never comes. */
#define NEVER INT64_MAX

/* For deadlines and durations: it never jumps. */
int64_t clock_ms(void);
int64_t clock_unix_ms(void);

/* Reads "500ms", "30s", "1.5m", "2h" or "7d"; -1 for anything else, or for more than a year. */
int64_t duration_parse(const char *text);

struct duration_text {
	char text[32];
};

/* A form that duration_parse reads back exactly. */
struct duration_text duration_format(int64_t ms);
