/*
 * Keeping the conversation within the model's window. The means are tried from the one that loses
 * least: drop old output, summarise old steps (or else drop them), cut the latest output, and last
 * give up even the latest step. Each frees much more than is needed at once, so that the requests
 * between two compactions only append, and hit the provider's cache.
 */
#pragma once

#include "run/run.h"

/* Compacts if the next request would come near the model's window. */
int compact_if_needed(struct run *run, struct error *why);
/* After the overflow in *why, which stands if there is nothing to leave out. */
int compact_after_overflow(struct run *run, struct error *why);
/* Puts notes in place of the last step's "images", or of the "old_images" before it. */
int compact_remove_images(struct run *run, const char *method, struct error *why);
/* Puts a summary in place of all that can go. Without a summary it fails, and drops nothing. */
int compact_everything(struct run *run, bool *has_changed, struct error *why);

/* Of a request for this conversation, with the run's tools. */
int64_t compact_estimate_tokens(const struct run *run, const struct conversation *conversation);
/* Improves that estimate, from the usage of a request for the conversation as it is now. */
void compact_learn_token_size(struct run *run, const struct usage *usage);
