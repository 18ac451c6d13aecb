#include "schema/number.h"

#include <sys/param.h>

#include "base/table.h"

#define LIMB_DIGITS 18
#define LIMB_BASE INT64_C(1000000000000000000)
#define LIMBS_MAX (NUMBER_DIVISOR_DIGITS_MAX / LIMB_DIGITS + 1)

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static int next_digit(const char **at)
{
	*at += **at == '.';
	return *(*at)++ - '0';
}

static __int128 read_exponent(const char *text)
{
	const __int128 ceiling = (__int128)LIMB_BASE * LIMB_BASE;
	bool negative = *text == '-';
	__int128 exponent = 0;

	for (text += !is_digit(*text); is_digit(*text) && exponent < ceiling; text++)
		exponent = exponent * 10 + (*text - '0');
	return negative ? -exponent : exponent;
}

struct number number_read(const char *text)
{
	struct number number = { .sign = *text == '-' ? -1 : 1 };
	bool in_fraction = false;
	int64_t point = 0;
	size_t seen = 0;

	for (text += *text == '-'; is_digit(*text) || *text == '.'; text++) {
		if (*text == '.') {
			in_fraction = true;
		} else if (seen == 0 && *text == '0') {
			point -= in_fraction;
		} else {
			if (seen++ == 0)
				number.digits = text;
			if (*text != '0')
				number.count = seen;
			point += !in_fraction;
		}
	}
	if (number.count == 0)
		return (struct number){ 0 };
	number.exponent = point + (*text ? read_exponent(text + 1) : 0);
	return number;
}

int number_compare(const struct number *a, const struct number *b)
{
	const char *in_a = a->digits, *in_b = b->digits;

	if (a->sign != b->sign)
		return a->sign - b->sign;
	if (a->exponent != b->exponent)
		return a->exponent > b->exponent ? a->sign : -a->sign;
	for (size_t i = 0; i < MIN(a->count, b->count); i++) {
		int difference = next_digit(&in_a) - next_digit(&in_b);

		if (difference)
			return difference * a->sign;
	}
	return ((a->count > b->count) - (a->count < b->count)) * a->sign;
}

bool number_is_whole(const struct number *number)
{
	return number->exponent >= (__int128)number->count;
}

/* Long integers are arrays of limbs, the least significant first. */
static void append_digit(int64_t *limbs, size_t count, int digit)
{
	uint64_t carry = (uint64_t)digit;

	for (size_t i = 0; i < count; i++) {
		carry += (uint64_t)limbs[i] * 10;
		limbs[i] = (int64_t)(carry % LIMB_BASE);
		carry /= LIMB_BASE;
	}
}

static bool subtract_if_possible(int64_t *from, const int64_t *amount, size_t count)
{
	size_t top = count - 1;
	bool borrow = false;

	while (top > 0 && from[top] == amount[top])
		top--;
	if (from[top] < amount[top])
		return false;
	for (size_t i = 0; i < count; i++) {
		from[i] -= amount[i] + borrow;
		borrow = from[i] < 0;
		from[i] += borrow ? LIMB_BASE : 0;
	}
	return true;
}

/* Long division of one's digits, and the zeros by which it is shifted, by the other's digits. */
bool number_is_multiple(const struct number *number, const struct number *divisor)
{
	__int128 zeros = (number->exponent - (__int128)number->count) -
			 (divisor->exponent - (__int128)divisor->count);
	int64_t modulus[LIMBS_MAX] = { 0 }, remainder[LIMBS_MAX] = { 0 };
	size_t limbs = divisor->count / LIMB_DIGITS + 1;
	const char *at = divisor->digits;

	if (number->sign == 0 || zeros < 0)
		return number->sign == 0;
	for (size_t i = 0; i < divisor->count; i++)
		append_digit(modulus, limbs, next_digit(&at));

	/* Each trailing zero adds a factor of 2 and of 5. The divisor has fewer than four such
	 * factors for each of its digits, so further zeros change nothing. */
	size_t length = number->count + (size_t)MIN(zeros, (__int128)divisor->count * 4);

	at = number->digits;
	for (size_t i = 0; i < length; i++) {
		append_digit(remainder, limbs, i < number->count ? next_digit(&at) : 0);
		while (subtract_if_possible(remainder, modulus, limbs))
			;
	}
	while (limbs > 0 && remainder[limbs - 1] == 0)
		limbs--;
	return limbs == 0;
}

size_t number_to_size(const struct number *number)
{
	const char *at = number->digits;
	size_t size = 0;

	if (number->exponent > LIMB_DIGITS)
		return SIZE_MAX;
	for (size_t i = 0; (__int128)i < number->exponent; i++)
		size = size * 10 + (i < number->count ? (size_t)next_digit(&at) : 0);
	return size;
}

uint64_t number_hash(uint64_t seed, const struct number *number)
{
	uint64_t hash = hash_mix(seed, (uint64_t)number->sign);
	const char *at = number->digits;

	hash = hash_mix(hash, (uint64_t)number->exponent);
	hash = hash_mix(hash, (uint64_t)(number->exponent >> 64));
	for (size_t i = 0; i < number->count; i++)
		hash = hash_mix(hash, (uint64_t)next_digit(&at));
	return hash;
}
