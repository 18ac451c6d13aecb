/* The `result` event, in which a pipeline's status travels to its last stage. */
#pragma once

#include "json/json.h"

/* A result with its status and exit code: a success if `failure` is NULL. */
cJSON *result_new(const struct error *failure);
/* As result_new, but with the run's facts (model, usage, steps...) of the result it overrules. */
cJSON *result_overrule(const cJSON *overruled, const struct error *failure);

enum { REFUSED_HOSTS_SHOWN = 10 };

/* If the event is a host_refused, adds its --allow-host value to the set. */
void result_note_refused_host(struct strings *patterns, const cJSON *event);
/* Lists the --allow-host values for what the sandbox refused during the run, if there are any. A
 * failure's message then ends with those flags, also after result_overrule. */
void result_add_refused_hosts(cJSON *result, const struct strings *patterns);
/* Appends " --allow-host PATTERN" for each of the first few, quoted for a shell. */
void result_append_host_flags(struct buf *out, const struct strings *patterns);

/* 0 only if the status is "succeeded" and the exit code does not say otherwise. A failure that
 * gives no usable code gets the one that its status implies. */
int result_exit_code(const cJSON *result);
/* One of the five statuses: the one that agrees with that exit code. */
const char *result_status(const cJSON *result);
/* The reason for a failure, never NULL. Borrowed. */
const char *result_message(const cJSON *result);
/* Sets the error that a failed result tells of, and returns -1. */
int result_error(const cJSON *result, struct error *why);
/* Whether `verified` lists a schema, so that `output` is a parsed value and not text. */
bool result_is_structured(const cJSON *result);
/* Appends the bytes of a result's output, if it has any: text, or a value as compact JSON. */
void answer_append(struct buf *out, const cJSON *result);
/* The same, and ends it with a newline if it has none. */
void answer_append_line(struct buf *out, const cJSON *result);
bool answer_is_text(const cJSON *result);

/*
 * The stages of a pipeline usually share one stderr, where a failure should appear once. The stage
 * that fails reports it and notes where; a later stage then keeps quiet if that is its stderr too.
 */
void result_note_reported(cJSON *result, int output_fd);
bool result_was_reported_here(const cJSON *result, int input_fd);
