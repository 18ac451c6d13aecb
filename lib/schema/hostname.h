/* Host names by RFC 1123 and IDNA 2008. */
#pragma once

#include "base/error.h"

/* Loads libidn2, which the others need. It is not linked, as few runs would use it. */
int hostname_prepare(struct error *why);

bool hostname_is_valid(const char *name);
bool hostname_is_valid_international(const char *name);
