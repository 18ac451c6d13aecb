/* Masking many values in one pass over a text. */
#pragma once

#include "base/buf.h"
#include "base/table.h"

/* A shorter text would match by chance, and is never masked. */
enum { SECRET_LENGTH_MIN = 6 };

enum secret_verdict { SECRET_UNDECIDED, SECRET_MASKED, SECRET_PUBLIC };

struct secret {
	char *key;	   /* in by_text */
	const char *value; /* the end of the key */
	struct buf text;   /* what is searched for: any prefix, and the value */
	size_t prefix;	   /* bytes of it that stay visible: "PIN=" of "PIN=1234" */
	enum secret_verdict verdict;
	struct secret *next_in_bucket;
};

/* Starts as { 0 }. */
struct secret_set {
	const char *mask; /* NULL for SECRET_MASK */
	struct secret **items;
	size_t count;
	struct table by_text;
	struct secret **buckets;
};

/* Returns the entry, which is undecided if it is new; NULL if the text is too short. */
struct secret *secret_set_add(struct secret_set *set, const char *prefix, const char *value);
/* The same, for ASCII as it is printed from a UTF-16 file: with a NUL between any two bytes. */
struct secret *secret_set_add_utf16(struct secret_set *set, const char *prefix, const char *value);
void secret_set_release(struct secret_set *set);

/* Calls `found` for each undecided value in the text. Tools cut long lines, so where the text has
 * only the start of a long value, that start becomes a value of its own. */
void secret_set_find_undecided(struct secret_set *set, const char *text, size_t length,
			       void (*found)(void *context, struct secret *), void *context);

/* Appends the text, with the mask for each value that is not public. Returns how many bytes were
 * used. That is all of them, unless `has_more` and the text ends in what may become a value. */
size_t secret_set_mask(const struct secret_set *set, struct buf *out, const char *text,
		       size_t length, bool has_more);
