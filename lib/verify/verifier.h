/* Whether an agent is done when it says so: its answer is held to the schema, and its work to the
 * checks. The checks come last, so that nothing can change the workspace after their verdict. */
#pragma once

#include <time.h>

#include "event/event.h"
#include "schema/schema.h"
#include "verify/proof.h"

/* The answers that the schema, or the checks, have rejected so far. */
struct verifier_tally {
	int64_t rejections;
	struct buf history;
};

/* When the `prove` hook is called. */
struct verifier_stage {
	/* The hook only makes the build products that changed after `trusted_ns` look old, so that
	 * the checks build them again, and lists in the proof the files of the check that changed.
	 */
	bool is_before_checks;
	int64_t trusted_ns;
	/* After the checks: the `scratch` field of the first one's tool_result, or NULL. */
	const cJSON *scratch;
};

static inline int64_t verifier_time_ns(struct timespec time)
{
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* The caller sets the first two groups, and leaves the rest zero. */
struct verifier {
	struct schema *schema; /* owned; NULL if any text will do */
	const struct strings *checks;
	int64_t max_fixes;

	event_sink *emit; /* for check events */
	/* Has a tool server carry out a tool_call, and returns its tool_result. */
	cJSON *(*call)(void *context, const cJSON *call, struct error *why);
	/* Called before the checks and once they have passed, to fill in a zeroed proof: see
	 * client/prove_client.h. If the hook is NULL, `verified` does not speak of a proof. */
	int (*prove)(void *context, const struct verifier_stage *stage, struct proof *proof,
		     struct error *why);
	void *context;

	struct verifier_tally schema_record, check_record;
	/* Unix time when the checks last ended, with their own files unchanged. */
	int64_t trusted_ns;
	cJSON *output, *verified; /* the members of a result, for the last answer */
};

/* FAULT_BAD_INVOCATION for a check that could never fail. */
int verifier_accept_checks(const struct strings *checks, struct error *why);
/* Each appends a paragraph that tells the agent beforehand, if there is anything to tell. The rules
 * of the proof come first, so that a message's `builtin_bytes` can cover them. */
void verifier_describe_proof(struct buf *text, const struct strings *checks,
			     const struct strings *may_change, bool has_held_out);
void verifier_describe_checks(struct buf *text, const struct strings *checks);
void verifier_describe_schema(struct buf *text, const cJSON *schema);

/* Returns 1 for a good answer, or 0 with a request for a better one in `fix`. Fails when the fixes
 * have run out. `step` makes the ids of the checks' calls unique. */
int verifier_review(struct verifier *verifier, const char *answer, int64_t step, struct buf *fix,
		    struct error *why);
/* Adds `verified` to a result, and to a successful one `output`. */
void verifier_describe_outcome(struct verifier *verifier, cJSON *result);
void verifier_release(struct verifier *verifier);
