#include "bridge/mask.h"

#include "base/text.h"

bool mask_json(const struct bridge_mask *mask, cJSON *value)
{
	secret_mask_json(&mask->keys, value);
	return checkout_secrets_mask_json(mask->checkout, value);
}

static bool has_fixed_words(const cJSON *field)
{
	static const char *const names[] = { "type",   "role",	  "kind",   "status",
					     "origin", "purpose", "sandbox" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equal(field->string, names[i]))
			return true;
	return false;
}

void mask_event(const struct bridge_mask *mask, cJSON *event)
{
	for (cJSON *field = event->child; field; field = field->next)
		if (!has_fixed_words(field))
			mask_json(mask, field);
}

void mask_stream(const struct bridge_mask *mask, struct buf *pending, struct buf *out,
		 bool has_more)
{
	AUTO_BUF struct buf key_start = { 0 };

	secret_mask(&mask->keys, pending, 0);
	size_t held = has_more ? secret_overhang(&mask->keys, pending) : 0;

	buf_append(&key_start, buf_text(pending) + pending->length - held, held);
	buf_truncate(pending, pending->length - held);
	checkout_secrets_mask_stream(mask->checkout, pending, out, has_more);
	buf_append(pending, buf_text(&key_start), held);
}

void mask_release(struct bridge_mask *mask)
{
	strings_release(&mask->keys);
	checkout_secrets_release(&mask->checkout);
}
