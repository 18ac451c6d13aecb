/* Whether a call is authorised, by agentpipe-permissions(7). Nothing here waits or runs. */
#pragma once

#include "json/json.h"
#include "policy/settings.h"

/* The tool server that would carry a call out. */
struct policy_server {
	const cJSON *hello; /* its `tools` event */
	bool is_foreign;    /* a --tool-server */
};

/* Starts as { 0 }. */
struct policy_verdict {
	struct buf reason;     /* for a refusal: a clause, as in "no allow rule names grep" */
	struct strings needed; /* the allow rules that would lift it, if any would */
	cJSON *rules;	       /* for a call that may run: NULL, or its `rules` for the server */
};

#define AUTO_VERDICT AUTO(policy_verdict_release)
void policy_verdict_release(struct policy_verdict *verdict);
/* Appends the reason, and the flags that would lift it. */
void policy_verdict_describe(struct buf *out, const struct policy_verdict *verdict);

/* `tool` is an entry of the server's `tools`. PERMISSION_ASK is checked as PERMISSION_LISTED: a
 * refusal with `needed` rules is what a person could be asked about. */
bool policy_permits(const struct policy *policy, const struct policy_server *server,
		    const cJSON *tool, const cJSON *arguments, struct policy_verdict *verdict);

/* FAULT_BAD_INVOCATION if a rule misspells a tool, or has a pattern that cannot match. */
int policy_check_server(const struct policy *policy, const struct policy_server *server,
			struct error *why);
/* Adds a sentence for each group of the server's tools that the user may expect to run, though
 * every call of them would be refused, and one for a policy file that is not being applied. */
void policy_warn(const struct policy *policy, const struct policy_server *server,
		 struct strings *warnings);
