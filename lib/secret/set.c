#include "secret/set.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "secret/secret.h"

enum {
	BUCKET_BITS = 14,
	CUT_MIN = 16, /* the shortest start of a value that counts as a cut one */
};

static size_t bucket_of(const char *text)
{
	uint32_t first;
	uint16_t second;

	_Static_assert(sizeof first + sizeof second == SECRET_LENGTH_MIN, "the bytes hashed");
	memcpy(&first, text, sizeof first);
	memcpy(&second, text + sizeof first, sizeof second);
	return hash_mix(0, (uint64_t)second << 32 | first) >> (64 - BUCKET_BITS);
}

static struct secret *add(struct secret_set *set, const char *prefix, const char *value,
			  size_t width)
{
	AUTO_FREE char *key = xasprintf("%zu%s%s", width, prefix, value);
	struct secret *secret = table_get(&set->by_text, key);

	if (secret || strlen(key + 1) < SECRET_LENGTH_MIN || !value[0])
		return secret;
	secret = xmalloc(sizeof *secret);
	*secret = (struct secret){ .value = key + 1 + strlen(prefix),
				   .prefix = strlen(prefix) * width };
	for (const char *at = key + 1; *at; at++)
		buf_append(&secret->text, (char[]){ *at, '\0' }, at[1] ? width : 1);
	secret->key = TAKE(key);
	if (!set->buckets)
		set->buckets = xcalloc((size_t)1 << BUCKET_BITS, sizeof(struct secret *));
	struct secret **bucket = &set->buckets[bucket_of(buf_text(&secret->text))];

	secret->next_in_bucket = *bucket;
	*bucket = secret;
	*PUSH(set->items, set->count) = secret;
	table_put(&set->by_text, secret->key, secret);
	return secret;
}

struct secret *secret_set_add(struct secret_set *set, const char *prefix, const char *value)
{
	return add(set, prefix, value, 1);
}

struct secret *secret_set_add_utf16(struct secret_set *set, const char *prefix, const char *value)
{
	return add(set, prefix, value, 2);
}

void secret_set_release(struct secret_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		free(set->items[i]->key);
		buf_release(&set->items[i]->text);
		free(set->items[i]);
	}
	free(set->items);
	free(set->buckets);
	table_release(&set->by_text);
	*set = (struct secret_set){ 0 };
}

static size_t common_length(const struct secret *secret, const char *text, size_t length)
{
	size_t same = 0, most = MIN(length, secret->text.length);

	while (same < most && text[same] == secret->text.data[same])
		same++;
	return same;
}

/* The entry for what the text starts with: the value itself, a start of it, or NULL. */
static struct secret *find_or_add_cut(struct secret_set *set, struct secret *secret,
				      const char *text, size_t length)
{
	size_t same = common_length(secret, text, length);

	if (same == secret->text.length)
		return secret;
	if (secret->prefix > 0 || same < CUT_MIN ||
	    (same < length && isalnum((unsigned char)text[same])))
		return NULL;
	AUTO_FREE char *start = xstrndup(text, same);

	return secret_set_add(set, "", start);
}

void secret_set_find_undecided(struct secret_set *set, const char *text, size_t length,
			       void (*found)(void *context, struct secret *), void *context)
{
	for (; set->count && length >= SECRET_LENGTH_MIN; text++, length--) {
		for (struct secret *secret = set->buckets[bucket_of(text)]; secret;
		     secret = secret->next_in_bucket) {
			struct secret *seen = secret->verdict == SECRET_PUBLIC ?
						      NULL :
						      find_or_add_cut(set, secret, text, length);

			if (seen && seen->verdict == SECRET_UNDECIDED)
				found(context, seen);
		}
	}
}

struct secret_match {
	size_t start, end; /* of what to mask; both 0 if nothing */
	bool needs_more;   /* the text ends inside what may be a value */
};

/* The longest value at the start of the text. */
static struct secret_match match_at(const struct secret *bucket, const char *text, size_t length)
{
	struct secret_match best = { 0 };

	for (const struct secret *secret = bucket; secret; secret = secret->next_in_bucket) {
		if (secret->verdict == SECRET_PUBLIC)
			continue;
		size_t same = common_length(secret, text, length);

		best.needs_more |= same == length && same < secret->text.length;
		if (same > best.end && same == secret->text.length) {
			best.start = secret->prefix;
			best.end = same;
		}
	}
	return best;
}

/* For the last bytes of a text, which are too few to find a bucket by. */
static bool may_start_value(const struct secret_set *set, const char *text, size_t length)
{
	for (size_t i = 0; i < set->count; i++)
		if (common_length(set->items[i], text, length) == length)
			return true;
	return false;
}

/* A value with a prefix, such as "PIN=1234", may be only the start of a longer value. */
static void extend_match(const struct secret_set *set, struct secret_match *match, const char *text,
			 size_t length)
{
	const char *value = text + match->start;
	size_t left = length - match->start;

	if (left < SECRET_LENGTH_MIN) {
		match->needs_more |= may_start_value(set, value, left);
		return;
	}
	struct secret_match longer = match_at(set->buckets[bucket_of(value)], value, left);

	match->needs_more |= longer.needs_more;
	match->end = MAX(match->end, match->start + longer.end);
}

size_t secret_set_mask(const struct secret_set *set, struct buf *out, const char *text,
		       size_t length, bool has_more)
{
	size_t at = 0, copied = 0;

	while (set->count && length - at >= SECRET_LENGTH_MIN) {
		const struct secret *bucket = set->buckets[bucket_of(text + at)];

		if (!bucket) {
			at++;
			continue;
		}
		struct secret_match match = match_at(bucket, text + at, length - at);

		if (match.start > 0)
			extend_match(set, &match, text + at, length - at);
		if (has_more && match.needs_more)
			break;
		if (match.end > 0) {
			buf_append(out, text + copied, at + match.start - copied);
			buf_puts(out, set->mask ?: SECRET_MASK);
			copied = at + match.end;
		}
		at += MAX(match.end, 1);
	}
	while (has_more && at < length && length - at < SECRET_LENGTH_MIN &&
	       !may_start_value(set, text + at, length - at))
		at++;
	size_t used = set->count && has_more ? at : length;

	buf_append(out, text + copied, used - copied);
	return used;
}
