#include "schema/hostname.h"

#include <ctype.h>
#include <dlfcn.h>
#include <idn2.h>
#include <stdlib.h>
#include <unictype.h>
#include <unistr.h>

#include "base/text.h"

#define LABEL_MAX 63
#define NAME_LENGTH_MAX 253

static struct {
	__typeof__(idn2_register_u8) *check_label;
	__typeof__(idn2_to_unicode_8z8z) *decode;
} idn;

/* What the labels of one name add up to. */
struct label_totals {
	size_t length; /* in ASCII, with a dot after each label */
	bool has_right_to_left, breaks_bidi_rule;
};

int hostname_prepare(struct error *why)
{
	void *library = dlopen("libidn2.so.0", RTLD_LAZY | RTLD_LOCAL);

	if (library) {
		idn.check_label = dlsym(library, "idn2_register_u8");
		idn.decode = dlsym(library, "idn2_to_unicode_8z8z");
	}
	if (!idn.check_label || !idn.decode)
		return error_set(why, FAULT_BAD_SCHEMA, "this format needs libidn2: %s", dlerror());
	return 0;
}

static bool is_ascii(const char *text)
{
	while (*text && !(*text & 0x80))
		text++;
	return !*text;
}

#define BIDI(class) (1U << UC_BIDI_##class)

/* RFC 5893, which binds every label of a name once any of them reads from right to left. */
static void tally_directions(struct label_totals *totals, const char *label)
{
	const unsigned neutral =
		BIDI(EN) | BIDI(ES) | BIDI(CS) | BIDI(ET) | BIDI(ON) | BIDI(BN) | BIDI(NSM);
	const unsigned leftward = BIDI(R) | BIDI(AL), digits = BIDI(EN) | BIDI(AN);
	unsigned first = 0, last = 0, all = 0;
	ucs4_t c;

	for (const uint8_t *at = (const uint8_t *)label; (at = u8_next(&c, at));) {
		unsigned class = 1U << uc_bidi_class(c);

		first = first ?: class;
		last = class == BIDI(NSM) ? last : class;
		all |= class;
	}
	totals->has_right_to_left |= (all & (leftward | BIDI(AN))) != 0;
	if (first & leftward)
		totals->breaks_bidi_rule |= all & ~(leftward | digits | neutral) ||
					    !(last & (leftward | digits)) ||
					    (all & digits) == digits;
	else
		totals->breaks_bidi_rule |= first != BIDI(L) || all & ~(BIDI(L) | neutral) ||
					    !(last & (BIDI(L) | BIDI(EN)));
}

/* `encoded` is the form that the label came in, or NULL if that was Unicode. */
static bool check_unicode_label(struct label_totals *totals, const char *label, const char *encoded)
{
	AUTO_FREE uint8_t *ascii = NULL;

	if (is_ascii(label) ||
	    idn.check_label((const uint8_t *)label, NULL, &ascii, 0) != IDN2_OK ||
	    (encoded && strcmp((char *)ascii, encoded) != 0))
		return false;
	totals->length += strlen((char *)ascii) + 1;
	tally_directions(totals, label);
	return true;
}

static bool check_label(struct label_totals *totals, char *label)
{
	size_t length = strlen(label);
	AUTO_FREE char *decoded = NULL;

	if (length == 0 || label[0] == '-' || label[length - 1] == '-')
		return false;
	if (!is_ascii(label))
		return check_unicode_label(totals, label, NULL);
	for (char *at = label; *at; at++)
		*at = (char)tolower(*at);
	if (length > LABEL_MAX || label[strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-")])
		return false;
	if (text_after(label, "xn--"))
		return idn.decode(label, &decoded, 0) == IDN2_OK &&
		       check_unicode_label(totals, decoded, label);
	totals->length += length + 1;
	tally_directions(totals, label);
	return true;
}

/* The length of the dot at the start of the text, in any of the scripts that have one; or 0. */
static size_t dot_length(const char *text)
{
	if (text_after(text, "\u3002") || text_after(text, "\uFF0E") || text_after(text, "\uFF61"))
		return 3;
	return *text == '.';
}

bool hostname_is_valid_international(const char *name)
{
	struct label_totals totals = { 0 };

	if (strlen(name) > (size_t)NAME_LENGTH_MAX * 4)
		return false;
	for (;;) {
		size_t length = 0;

		while (name[length] && !dot_length(name + length))
			length++;
		AUTO_FREE char *label = xstrndup(name, length);

		if (!check_label(&totals, label))
			return false;
		if (!name[length])
			break;
		name += length + dot_length(name + length);
	}
	return totals.length - 1 <= NAME_LENGTH_MAX &&
	       !(totals.has_right_to_left && totals.breaks_bidi_rule);
}

bool hostname_is_valid(const char *name)
{
	return is_ascii(name) && hostname_is_valid_international(name);
}
