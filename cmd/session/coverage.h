/* Which directories a turn's snapshot covers, and where it is stored. */
#pragma once

#include "sandbox/sandbox.h"
#include "session/commands.h"
#include "workspace/record.h"

/* Fills in a zeroed record, all but its trees, and plans a zeroed sandbox from which git can read
 * the record's roots. Release both even after a failure. */
int coverage_plan(struct record *record, struct sandbox *sandbox,
		  const struct session_settings *settings, struct error *why);

/* Whether tools may write anywhere that the snapshot does not cover. */
bool coverage_has_gap(const struct record *record, const struct session_settings *settings);
/* A place for the store that tools cannot write. */
enum tree_store_place coverage_choose_store(const struct record *record,
					    const struct session_settings *settings);
