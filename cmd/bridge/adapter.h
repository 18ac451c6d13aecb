/* Adapters: how each CLI is started and read. They are data, as schemas/bridges.json describes. */
#pragma once

#include "bridge/settings.h"
#include "bridge/template.h"

/* An object of the built-in adapters, with those of the user's configs laid over them. Fails with
 * FAULT_BAD_CONFIG. The caller frees it. */
cJSON *adapters_load(const struct bridge_settings *settings, struct error *why);
/* FAULT_BAD_INVOCATION if there is none of that name. */
const cJSON *adapters_find(const cJSON *adapters, const char *name, struct error *why);

/* Whether an adapter's templates have a placeholder, such as "{model}". */
bool adapter_takes(const cJSON *adapter, const char *placeholder);
/* Its "approve", "allow" or "sandbox"; NULL if it lacks that, or a place for it. */
const cJSON *adapter_right(const cJSON *adapter, const char *key);

/* What its program is called, unless --bin says otherwise. */
const char *adapter_program(const cJSON *adapter);
/* The absolute path of an executable, found as a shell would; else NULL. The caller frees it. */
char *adapter_find_program(const char *name);

/* What a CLI is started with for one prompt. Starts as { 0 }. */
struct cli_request {
	struct strings argv;
	struct strings variables; /* NAME=VALUE, from the adapter's templates */
	struct buf input;	  /* the prompt, unless a template has a place for it */
};

/* FAULT_BAD_INVOCATION if the prompt, a string of a JSON tree, would not arrive intact. */
int cli_request_make(struct cli_request *request, const cJSON *adapter,
		     const struct template_values *values, struct error *why);
void cli_request_release(struct cli_request *request);
