/* What a review found: the `output` of its result, which follows schemas/review.json. */
#pragma once

#include "exec/invocation.h"

/* The result of a review that had nothing to look at. */
cJSON *findings_none(void);
/* Appends a compiler's lines, or a SARIF log, which also tells of a review that failed. */
void findings_write(struct buf *out, const struct invocation *call, const cJSON *result);
/* Fails with FAULT_CHECK_FAILED if any is as severe as --fail-on. */
int findings_gate(const struct invocation *call, const cJSON *result, struct error *why);
