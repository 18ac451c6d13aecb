/*
 * --scratch: tools work on a private copy of the repository, and what they change becomes a patch.
 * agentpipe-scratch(7) has the rules.
 */
#pragma once

#include "json/json.h"
#include "sandbox/sandbox.h"

struct scratch;

/* Makes the copy, and points the sandbox, whose tier is settled, at it. `kept` may name a file
 * that outlives the copy: a patch that is in it is applied now, and scratch_save renews it.
 * For an overlay, the process moves into a mount namespace of its own. */
struct scratch *scratch_open(struct sandbox *sandbox, const struct sandbox_request *request,
			     const char *kept, struct error *why);
/* The same for a copy of which no patch will be made. It needs no git, and serves only
 * scratch_method and scratch_release. */
struct scratch *scratch_open_disposable(struct sandbox *sandbox,
					const struct sandbox_request *request, struct error *why);
/* Removes the copy. Stop the processes that use it first. */
void scratch_release(struct scratch **scratch);

/* "overlay" or "copy". */
const char *scratch_method(const struct scratch *scratch);
/* Whether the copy started from an earlier run's patch. */
bool scratch_was_restored(const struct scratch *scratch);

/* Brings the kept file up to date, if there is one. It costs little when nothing has changed. */
int scratch_save(struct scratch *scratch, struct error *why);
/* Saves, and returns the `scratch` field of a check's tool_result. Call it before the check runs,
 * and after the model's jobs have ended. */
cJSON *scratch_describe(struct scratch *scratch, struct error *why);
/* Saves, and returns the patch as an array of strings, one for each file. `originals` may be given,
 * and gets the files that it changes or deletes, by their paths from the top of the repository. */
cJSON *scratch_finish(struct scratch *scratch, struct strings *originals, struct error *why);
/* After scratch_finish has returned a patch that is not empty: as snapshot_list_commits. */
cJSON *scratch_list_commits(const struct scratch *scratch, const struct strings *postponed,
			    struct error *why);
