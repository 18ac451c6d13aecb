/*
 * The changes that a review is about. The checkout is not trusted: nothing in it can keep a change
 * from the model, and whatever the model is not shown is named on stderr or fails the review.
 */
#pragma once

#include "exec/checkout.h"

/* Appends the review's task, with the diff. Returns 1; 0 if nothing has changed; or -1. */
int changes_describe(const struct review_checkout *checkout, const struct invocation *call,
		     struct buf *task, struct error *why);
