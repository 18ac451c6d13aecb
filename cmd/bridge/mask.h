/* Keeping secrets out of all that agent-bridge writes. */
#pragma once

#include "secret/checkout.h"

/* Starts as { 0 }, which masks nothing. */
struct bridge_mask {
	struct strings keys; /* those in the CLI's environment */
	struct checkout_secrets *checkout;
};

/* Masks the strings of a tree, and returns whether it had a secret of the checkout. */
bool mask_json(const struct bridge_mask *mask, cJSON *value);
/* The same for one of our events, whose fixed words, such as its type, stay as they are. */
void mask_event(const struct bridge_mask *mask, cJSON *event);
/* As checkout_secrets_mask_stream. */
void mask_stream(const struct bridge_mask *mask, struct buf *pending, struct buf *out,
		 bool has_more);
void mask_release(struct bridge_mask *mask);
