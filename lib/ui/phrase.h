/* Words that the formats for people share. Each appends a JSON string's value. */
#pragma once

#include "ui/view.h"

/* "40ms", "5.9s", "2m 05s" or "1h 12m". */
void phrase_duration(struct buf *out, int64_t ms);
/* "840 tokens" or "12.3k tokens" */
void phrase_token_count(struct buf *out, int64_t total);
/* "$0.0140" or "$2.10" */
void phrase_cost(struct buf *out, double dollars);
/* All the tokens of a `usage` object, after "at least" if some step did not tell. */
void phrase_tokens(struct buf *out, const cJSON *usage, bool is_incomplete);
/* "done", "timed out", "failed with GAVE_UP"... */
void phrase_verdict(struct buf *out, const cJSON *result);
/* What may follow that: " in 5.9s, 3 steps, 3.2k tokens, $0.0140, 1 file changed (+1 -1)". */
void phrase_totals(struct buf *out, const struct view_turn *turn, const cJSON *result);
/* "retry 1 in 500ms" */
void phrase_retry(struct buf *out, const cJSON *retry);
/* What a call is about: its command, pattern or path, or else all its arguments. */
void phrase_subject(struct buf *out, const cJSON *call);
