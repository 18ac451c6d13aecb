#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"

#define YEAR_MS (366 * DAY_MS)

static const struct {
	const char *name;
	int64_t ms;
} units[] = {
	{ "d", DAY_MS }, { "h", HOUR_MS }, { "m", MINUTE_MS }, { "s", SECOND_MS }, { "ms", 1 }
};

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

int64_t clock_ms(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_unix_ms(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t duration_parse(const char *text)
{
	char *unit;
	double amount = strtod(text, &unit);

	if (unit == text || unit != text + strspn(text, "0123456789."))
		return -1;
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		double ms = amount * (double)units[i].ms + 0.5;

		if (strcmp(unit, units[i].name) == 0 && ms <= (double)YEAR_MS)
			return (int64_t)ms;
	}
	return -1;
}

struct duration_text duration_format(int64_t ms)
{
	struct duration_text out;
	size_t i = 0;

	while (ms % units[i].ms != 0)
		i++;
	snprintf(out.text, sizeof out.text, "%" PRId64 "%s", ms / units[i].ms, units[i].name);
	return out;
}
