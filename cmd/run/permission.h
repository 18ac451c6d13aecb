/* Where a tool call is authorised. lib/policy has the rules; this applies them, runs the
 * hooks of --before-call, and asks a person. */
#pragma once

#include "run/run.h"

/* The field of a refusal that holds its bare reason. calls_record_result takes it out. */
#define REFUSAL_REASON "reason"

/* Validates the rules against the tools that were listed. */
int permission_check_rules(const struct run *run, struct error *why);
/* Appends what the model should know of the rules, if anything. */
void permission_describe(const struct run *run, struct buf *text);
/* Whether the rules let the model read a file. With `needs_no_rule`, only deny rules count. */
bool permission_allows_reading(const struct run *run, const char *path, bool needs_no_rule);
/* Whether there are commands that the model may run, or ask a person to approve. */
bool permission_allows_commands(const struct run *run);

/* As calls_send, if the policy permits the call. Otherwise it returns a denied result. */
cJSON *permission_call(struct run *run, const cJSON *call, struct error *why);
/* For a built-in tool: sets *refusal to a denied result, unless the call may run. Only deny rules
 * bind such a tool, and with `needs_approval` a person does, under --permission ask. */
int permission_check_builtin(struct run *run, const cJSON *call, bool needs_approval,
			     cJSON **refusal, struct error *why);
