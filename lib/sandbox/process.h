/*
 * A confined process under a supervisor (see proc/supervisor.h), which is its unconfined parent.
 * The supervisor builds the mounts, and serves the calls of broker.h. When the process
 * ends, or we stop it, or we die, the supervisor kills everything that the process started.
 * Our own code that only reads can start nothing, so it does without a supervisor.
 */
#pragma once

#include "proc/temp.h"
#include "sandbox/sandbox.h"

/* Which caches a job that runs commands gets. */
enum cache_use {
	CACHES_USUAL,	  /* the model's, or with RIGHT_CHECK the checks' */
	CACHES_PROOF,	  /* those of checks whose own files the model has not changed */
	CACHES_TEMPORARY, /* none that outlasts it */
};

struct sandbox_job {
	unsigned rights;
	bool follows_links;	 /* with RIGHT_OWN_CODE: it may be led to all that tools can read */
	const char *code;	 /* one more directory to read, or NULL */
	const struct temp *temp; /* NULL for none */
	const struct gateway *gateway;			/* see gateway.h; may be NULL */
	void (*main)(int channel, const void *context); /* runs confined, in the workspace */
	const void *context;
	enum cache_use cache_use;
	struct caches *caches; /* set by confined_begin */
};

/* Zeroed when there is no process. */
struct confined {
	pid_t supervisor;
	int channel;	      /* a socket to main */
	int output;	      /* a pipe from its stdout and stderr */
	int lifeline;	      /* a socket to the supervisor: readable once the process has ended */
	bool is_unsupervised; /* then `supervisor` is the process itself */
	struct limit_reached limit; /* set by confined_stop */
};

/* Returns once the process is confined, or fails with FAULT_SANDBOX_UNAVAILABLE. */
int confined_start(struct confined *process, const struct sandbox *sandbox,
		   const struct sandbox_job *job, struct error *why);
/* The same in two steps, for a caller that has other work while the process confines itself. */
int confined_begin(struct confined *process, const struct sandbox *sandbox,
		   const struct sandbox_job *job, struct error *why);
int confined_await(struct confined *process, struct error *why);
/* As supervisor_terminate. To wait, poll the lifeline and drain the rest; then call confined_stop.
 */
void confined_terminate(const struct confined *process);
/* Asks for the end without waiting, so that several can end at once. */
void confined_dismiss(const struct confined *process);
/* As supervisor_detach, and releases the process. Only for the tier that confines nothing. */
void confined_detach(struct confined *process);
/* Returns its wait status, when nothing that it started is left. Does nothing without a process. */
int confined_stop(struct confined *process);

/* As sandbox_choose_tier, for a caller that has no process of its own to try each tier with. */
int confined_choose_tier(struct sandbox *sandbox, struct error *why);

/* Gives the caller mounts of its own, which the processes that it starts from then on inherit. */
int sandbox_unshare_mounts(void);
