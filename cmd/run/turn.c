#include "run/turn.h"

#include <stdlib.h>

#include "base/clock.h"

void turn_restart(struct turn *turn, bool is_stored)
{
	turn_release(turn);
	*turn = (struct turn){ .started_at = clock_ms(),
			       .prompt = is_stored ? cJSON_CreateArray() : NULL };
}

void turn_release(struct turn *turn)
{
	free(turn->run_id);
	json_release(&turn->prompt);
	json_release(&turn->resumed_events);
	strings_release(&turn->retired_tools);
	strings_release(&turn->refused_hosts);
	json_release(&turn->reads);
	buf_release(&turn->input_patch);
	free(turn->kept_patch);
	buf_release(&turn->last_fix);
	temp_remove(&turn->patch_dir);
	free(turn->first_snapshot);
	verifier_release(&turn->verifier);
}
