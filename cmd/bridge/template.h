/* Command lines from an adapter's templates. A value stays inside its word, and is not read again.
 */
#pragma once

#include "json/json.h"

/* A word that stands for any number of words. */
#define RIGHTS_PLACEHOLDER "{rights}"

/* Each but `rights` is NULL if it has no value. */
struct template_values {
	const char *prompt, *model, *session, *max_steps, *tools;
	const struct strings *rights;
};

bool template_mentions(const cJSON *template, const char *placeholder);
/* Appends the text with its placeholders filled in. False if one of them has no value. */
bool template_fill_word(struct buf *out, const char *text, const struct template_values *values);
/* Adds the words of a template. One that lacks a value goes, and so does the flag before it, or the
 * inner list that holds it. FAULT_BAD_INVOCATION if a value would be too long or pass for a flag.
 */
int template_expand(struct strings *argv, const cJSON *template,
		    const struct template_values *values, struct error *why);
