/* Where a CLI runs: its program, its environment, and our sandbox if that is to confine it. */
#pragma once

#include "bridge/guards.h"
#include "sandbox/process.h"
#include "sandbox/watch.h"

/* Starts as { 0 }. */
struct habitat {
	char *program;
	struct sandbox sandbox; /* of mode none, unless we confine the CLI */
	struct temp temp;
	bool has_tier; /* the first launch chooses it, and starts the watch */
	struct watch watch;
	struct strings secrets; /* the keys in its environment */
};

/* Release it even after a failure. */
int habitat_prepare(struct habitat *habitat, const cJSON *adapter,
		    const struct bridge_settings *settings, enum confinement confinement,
		    struct error *why);
void habitat_release(struct habitat *habitat);

/* The `sandbox` member of run_start, once there is a tier. The caller frees it. */
cJSON *habitat_describe(const struct habitat *habitat, const struct bridge_settings *settings,
			enum confinement confinement);

/* The value of NAME=VALUE if that looks like a key; else NULL. */
const char *variable_secret(const char *variable);
