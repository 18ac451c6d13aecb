/* agent-bridge: another agent CLI as a stage of the pipeline. */
#pragma once

#include "bridge/settings.h"
#include "event/filter.h"

/* Both return the exit code. */
int bridge_run(const struct bridge_settings *settings, struct filter *filter);
int bridge_list(const struct bridge_settings *settings);
