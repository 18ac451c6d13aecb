/* Has agent-prove judge a run's work. agentpipe-checks(7) has the rules. */
#pragma once

#include "config/run_settings.h"
#include "verify/verifier.h"

/* Where the work is. It borrows everything. With neither `snapshot` nor `patch`, as with a
 * --tool-server or --no-snapshot, nothing can be restored, and the proof says so. */
struct prove_request {
	const struct run_settings *settings;
	const struct strings *environment; /* as agent-tools gets it: without the keys */
	const struct strings *run_files;   /* as agent-tools gets them, or NULL */
	/* The id of the snapshot from when the job began. A resumed run gives its first one. */
	const char *snapshot;
	/* Under --scratch: the file of --keep-patch, which does not exist while the patch is empty.
	 */
	const char *patch;
};

/* The body of a verifier's `prove` hook, whose arguments the others are. */
int prove_work(const struct prove_request *request, const struct verifier_stage *stage,
	       struct proof *proof, struct error *why);

/* Whether prove_work has anything to do before the checks. If so, the model's jobs must have ended.
 */
static inline bool prove_prepares(const struct prove_request *request)
{
	return request->snapshot && !request->patch;
}

/* Call it once, before settings->tools are given to a tool server or a child. It makes `held_out`
 * absolute and adds it to `tools.hide`, or fails if the model could read it all the same. The tool
 * server refuses a directory that its tier cannot hide. Does nothing without --held-out. */
int prove_hide_held_out(struct run_settings *settings, struct error *why);
