/* Command lines from an adapter's templates. A value is never split or expanded again. */
#pragma once

#include "json/json.h"

/* A word that stands for any number of words. */
#define RIGHTS_PLACEHOLDER "{rights}"

/* Each but `rights` is NULL if it has no value. */
struct template_values {
	const char *prompt, *prompt_file, *model, *session, *max_steps, *tools;
	const struct strings *rights;
};

bool template_mentions(const cJSON *template, const char *placeholder);
/* Appends the text with its placeholders filled in. False if one of them has no value. */
bool template_fill_word(struct buf *out, const char *text, const struct template_values *values);
/* Adds the words of a template. A word whose placeholder has no value is left out, with the flag
 * before it or the inner list that holds it. FAULT_BAD_INVOCATION if a value is too long, or would
 * be taken for a flag. */
int template_expand(struct strings *argv, const cJSON *template,
		    const struct template_values *values, struct error *why);
