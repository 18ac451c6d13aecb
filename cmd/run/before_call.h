/* --before-call: the user's commands that may refuse a call. They run outside the sandbox. */
#pragma once

#include "proc/temp.h"
#include "run/models.h"

/* Starts as { 0 }, and then permits every call. */
struct before_call {
	struct strings commands; /* they name the copies of their scripts */
	struct strings scripts;	 /* the originals, which tools must not change */
	struct strings environment;
	struct temp temp; /* holds the copies, and the empty directory in which a hook starts */
	int64_t timeout_ms;
};

/* Before any tool runs. Does nothing the second time. */
int before_call_prepare(struct before_call *hooks, const struct run_settings *settings,
			const struct models *models, const char *workspace, struct error *why);
/* Appends to `objection` why the first hook that refuses the call does so. Fails only when
 * interrupted. */
int before_call_run(const struct before_call *hooks, const cJSON *call, struct buf *objection,
		    struct error *why);
void before_call_release(struct before_call *hooks);
