#include "base/size.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static const char units[] = "KMGT";

int64_t size_parse(const char *text)
{
	AUTO_FREE char *digits = xstrndup(text, strspn(text, "0123456789."));
	const char *suffix = text + strlen(digits);
	const char *unit = *suffix ? strchr(units, toupper((unsigned char)*suffix)) : NULL;
	char *end;
	double bytes = strtod(digits, &end);

	for (const char *each = units; unit && each <= unit; each++)
		bytes *= KIB;
	suffix += unit != NULL;
	if (end == digits || *end ||
	    (*suffix && strcasecmp(suffix, "B") != 0 && strcasecmp(suffix, "iB") != 0))
		return -1;
	return (int64_t)MIN(bytes, 1e18);
}

struct size_text size_format(int64_t bytes)
{
	double size = (double)bytes / KIB;
	const char *unit = units;
	struct size_text out;

	for (; size >= KIB && unit[1]; unit++)
		size /= KIB;
	snprintf(out.text, sizeof out.text, "%.1f%c", size, *unit);
	return out;
}
