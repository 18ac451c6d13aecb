/* What a review found: the `output` of its result, which follows schemas/review.json. */
#pragma once

#include "exec/checkout.h"

struct findings {
	const struct review_checkout *checkout;
	struct strings hashes; /* of each finding's place; findings_locate sets them */
};

/* The result of a review that had nothing to look at. */
cJSON *findings_none(void);
/* Looks up the places of a result's findings, and lists in `wrong` those that do not exist. */
int findings_locate(struct findings *findings, const cJSON *result, struct buf *wrong,
		    struct error *why);
/* Appends a compiler's lines, or a SARIF log, which also tells of a review that failed. Any
 * findings must have been located. */
void findings_write(struct buf *out, const struct findings *findings, enum output_format format,
		    const cJSON *result);
/* Fails with FAULT_CHECK_FAILED if any is as severe as --fail-on. */
int findings_gate(const struct invocation *call, const cJSON *result, struct error *why);
