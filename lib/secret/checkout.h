/*
 * The secrets that tools can read in a checkout: the values in its secret files (secret/parse.h),
 * in git's config and in the tools' environment. agentpipe-sandbox(7) has the rules.
 *
 *	AUTO_SECRETS struct checkout_secrets *secrets = checkout_secrets_open(&request);
 *
 *	checkout_secrets_update(secrets);	before anything can change the checkout
 *	...
 *	checkout_secrets_update(secrets);	after it may have changed
 *	checkout_secrets_mask(secrets, &output);
 *
 * Nothing is read until the first call that updates or masks. No call fails: a value is masked
 * when git cannot say whether it is tracked. With NULL for the object, nothing is masked.
 */
#pragma once

#include "sandbox/sandbox.h"
#include "secret/parse.h"
#include "secret/secret.h"

struct checkout_secrets;

/* Borrows the sandbox. Its tier must be settled before the first use. Call this before
 * sandbox_redirect, if the sandbox is to be redirected. */
struct checkout_secrets *checkout_secrets_new(const struct sandbox *sandbox);
/* For a program that has no sandbox. Copies the request, whose lists may be NULL, and plans a
 * read-only sandbox from it on first use. */
struct checkout_secrets *checkout_secrets_open(const struct sandbox_request *request);

#define AUTO_SECRETS AUTO(checkout_secrets_release)
void checkout_secrets_release(struct checkout_secrets **secrets);

/* Reads the secret files that are new or have changed, which is cheap after the first time. No
 * value is ever forgotten. The first call also notes the commit at HEAD: a value that this commit
 * holds is not a secret, and later commits do not count. */
void checkout_secrets_update(struct checkout_secrets *secrets);
/* The same, after a tool call. A new value that stands in the call's arguments is the model's own,
 * and no secret. In a large tree, updates in quick succession look for new files only near the top;
 * this one looks everywhere if the arguments name a secret file. */
void checkout_secrets_update_after(struct checkout_secrets *secrets, const cJSON *arguments);

/* Each replaces every secret by SECRET_MASK, and returns whether there was one. */
bool checkout_secrets_mask(struct checkout_secrets *secrets, struct buf *text);
/* In every string of the tree, which may be NULL, apart from the `data` of an image. */
bool checkout_secrets_mask_json(struct checkout_secrets *secrets, cJSON *value);

/* For text that arrives in pieces: moves `pending` to the end of `out`, masked. If `has_more`, the
 * last bytes stay in `pending` when they may be the start of a secret. */
void checkout_secrets_mask_stream(struct checkout_secrets *secrets, struct buf *pending,
				  struct buf *out, bool has_more);

/* Whether the text holds the mask, and this checkout has a secret for which it may stand. */
bool checkout_secrets_holds_mask(struct checkout_secrets *secrets, const char *text);
