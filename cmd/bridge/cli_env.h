/* Where a CLI runs: its program, its environment, and our sandbox if that is to confine it. */
#pragma once

#include "bridge/guards.h"
#include "bridge/mask.h"
#include "sandbox/process.h"
#include "sandbox/watch.h"
#include "workspace/branch_switch.h"

/* Starts as { 0 }. */
struct cli_env {
	char *program;
	struct sandbox sandbox; /* of mode none, unless we confine the CLI */
	struct temp temp;
	struct temp
		prompt_dir; /* not in `temp`, where the CLI could put a link in the file's place */
	char *prompt_file;  /* NULL unless the adapter takes one */
	bool has_tier;	    /* the first cli_prepare chooses it, and starts the watch */
	struct control_watch watch;
	struct branch_switch branches;
	struct bridge_mask mask;
};

/* Sets `prompt_file`, if the adapter takes one. This comes before cli_env_prepare. */
int cli_env_place_prompt(struct cli_env *env, const cJSON *adapter, struct error *why);
/* Release it even after a failure. */
int cli_env_prepare(struct cli_env *env, const cJSON *adapter,
		    const struct bridge_settings *settings, enum confinement confinement,
		    struct error *why);
void cli_env_release(struct cli_env *env);

/* The `sandbox` field of run_start, once there is a tier. The caller frees it. */
cJSON *cli_env_describe(const struct cli_env *env, const struct bridge_settings *settings,
			enum confinement confinement);

/* The CLI's first state directory, or NULL. The caller frees it. */
char *cli_env_state_dir(const struct cli_env *env, const cJSON *adapter);

/* The value of NAME=VALUE if that looks like a key; else NULL. */
const char *cli_env_key_of(const char *variable);
