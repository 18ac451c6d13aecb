/* What agent-prove found about one piece of work that passes, or claims to pass, its checks. */
#pragma once

#include "json/json.h"

enum proof_verdict {
	PROOF_IMPOSSIBLE, /* the files as they were are not known; any held-out tests passed */
	PROOF_UNCHANGED,  /* no file that defines the checks has changed */
	PROOF_RESTORED,	  /* some have, and the checks also pass with those as they were */
	/* The rest reject the work. */
	PROOF_CONFLICT,	      /* the patch does not apply */
	PROOF_PASSED_BEFORE,  /* for --must-fail-first */
	PROOF_CHECK_FAILS,    /* with the patch alone */
	PROOF_TAMPERED,	      /* a check fails with `files` as they were */
	PROOF_RUNNER_CHANGED, /* `files` are of an installed test runner, and cannot be restored */
	PROOF_ENDS_EARLY,     /* a check passes, but reports fewer tests than before */
	PROOF_HELD_OUT_FAILS,
};

/* Starts as { 0 }, and owns its fields. */
struct proof {
	enum proof_verdict verdict;
	struct strings files;	/* that define the checks and have changed, from the workspace */
	char *command, *output; /* of the check that rejects the work; never of held-out tests */
	bool held_out_passed;
	bool has_exemptions; /* --may-change covers a change, which the verdict leaves out */
};

#define AUTO_PROOF AUTO(proof_release)
void proof_release(struct proof *proof);

static inline bool proof_accepts(const struct proof *proof)
{
	return proof->verdict <= PROOF_RESTORED;
}

/* Says in one line why the work is rejected, with FAULT_CHECK_TAMPERED or FAULT_CHECK_FAILED. */
void proof_explain(const struct proof *proof, struct error *why);
/* Appends the first few of `files`, with commas between them. */
void proof_append_files(struct buf *text, const struct proof *proof);

/* Adds the fields that schemas/proof.json gives a patch. */
void proof_to_json(const struct proof *proof, cJSON *object);
/* False if the object has no verdict. */
bool proof_from_json(struct proof *proof, const cJSON *object);
/* Adds what an accepting proof has shown to an entry of a result's `verified`. */
void proof_describe(const struct proof *proof, cJSON *entry);
