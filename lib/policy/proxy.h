/*
 * The proxy through which commands reach the hosts of --allow-host, and are refused all others. It
 * is one process outside the sandbox, which ends with its owner.
 *
 * A process that has the whole network does not need it, unless the user's own proxy has a
 * password. Then it gets our address in place of that proxy's, and we add the password.
 */
#pragma once

#include "policy/upstream.h"
#include "sandbox/gateway.h"
#include "sandbox/process.h"

/* What a program needs of our environment to reach the network as we do. */
#define PROXY_AND_CA_VARIABLES \
	UPSTREAM_VARIABLES " " UPSTREAM_BYPASS_VARIABLES " " CERTIFICATE_VARIABLES

/* Starts as { 0 }. */
struct proxy {
	struct sandbox *sandbox;
	const struct strings *allowed; /* may be NULL */
	struct supervisor process;
	int refusals;	   /* a pipe from the process */
	int refused_ports; /* a pipe from the supervisors, while there is a process */
	struct gateway limited, unlimited; /* for RIGHT_LOOPBACK and for RIGHT_NETWORK */
};

/* After sandbox_plan. Checks --allow-host, and starts nothing. Borrows the sandbox and the hosts.
 */
int proxy_plan(struct proxy *proxy, struct sandbox *sandbox, const struct sandbox_request *request,
	       struct error *why);
/* Once the tier is settled: fails if commands could not reach the hosts that are allowed. */
int proxy_check_tier(const struct proxy *proxy, struct error *why);
/* Once the tier is settled: sets the job's gateway, and starts the proxy if this job is the first
 * to need it. */
int proxy_serve(struct proxy *proxy, struct sandbox_job *job, struct error *why);
/* A host_refused event for each host that was refused since the last call. The caller frees the
 * array. A client hears of a refusal only after it can be taken here. */
cJSON *proxy_take_refusals(struct proxy *proxy);
/* A sentence that names the refused hosts and the flags that allow them; NULL if there are none.
 * The caller frees it. */
char *proxy_explain(const cJSON *refusals);
/* Asks for the end without waiting. */
void proxy_dismiss(const struct proxy *proxy);
void proxy_release(struct proxy *proxy);
