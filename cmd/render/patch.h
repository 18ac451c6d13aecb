/* The changes of a run under --scratch, which exist nowhere but in its stream. */
#pragma once

#include "event/event.h"
#include "ui/output.h"

/* Of the stream's last run, which started from those before it. Set the first two fields. */
struct patch {
	bool is_wanted, as_mbox;
	bool worked_in_place, earlier_is_lost;
	size_t files;
	struct buf text; /* if it is wanted */
	cJSON *commits;	 /* for an mbox, if the model made any */
};

void patch_note(struct patch *patch, const struct event *event);
/* Fails if it is wanted, and the run was not made with --scratch. */
int patch_check(const struct patch *patch, struct error *why);
void patch_write(const struct patch *patch, const cJSON *result, struct output *output);
/* Says so if there were changes, and they have not been written. */
void patch_warn(const struct patch *patch, const cJSON *result);
void patch_release(struct patch *patch);
