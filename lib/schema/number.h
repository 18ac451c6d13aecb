/* Exact arithmetic on the text of JSON numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NUMBER_DIVISOR_DIGITS_MAX 200

/* sign × 0.DIGITS × 10^exponent, with no zero at either end of the digits. */
struct number {
	int sign;	    /* -1, 0 or 1 */
	const char *digits; /* in the source text, so a point may be among them */
	size_t count;
	__int128 exponent; /* exact while it is written with at most 36 digits */
};

/* Borrows the text, which is a JSON number. */
struct number number_read(const char *text);
/* Less than, equal to or greater than zero, as with strcmp. */
int number_compare(const struct number *a, const struct number *b);
bool number_is_whole(const struct number *number);
/* The divisor is not zero, and has at most NUMBER_DIVISOR_DIGITS_MAX digits. */
bool number_is_multiple(const struct number *number, const struct number *divisor);
/* A whole number that is not negative, or SIZE_MAX if it is greater. */
size_t number_to_size(const struct number *number);
/* The same for numbers that are equal. */
uint64_t number_hash(uint64_t seed, const struct number *number);
