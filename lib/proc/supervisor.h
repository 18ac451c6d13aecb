/*
 * The one way to clean up after a process that may be killed at any time, even by SIGKILL.
 *
 * A supervisor is a forked copy of its owner, which holds the other end of a socket: the lifeline.
 * The lifeline ends when the owner dismisses the supervisor or dies, and the supervisor then cleans
 * up. It blocks every signal and has its own process group and name, so that a signal aimed at the
 * owner's group or name misses it.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proc/resources.h"

struct supervisor {
	pid_t pid;    /* 0 when there is none */
	int lifeline; /* for the owner, readable once the supervisor has cleaned up */
};

/*
 * As fork(2), or clone(2) if `namespaces` has flags. In the supervisor, fds[i] becomes descriptor
 * i, the lifeline comes after them, and every other descriptor is closed.
 */
pid_t supervisor_fork(struct supervisor *supervisor, unsigned long namespaces, const int *fds,
		      int count);

/* In the supervisor. */

struct supervised {
	pid_t pid; /* a child of the supervisor that starts a session */
	/* Once the lifeline ends, the time that it gets before SIGTERM, which SIGKILL follows half
	 * a second later. With 0 it gets SIGKILL at once. */
	int64_t grace_ms;
	/* Optional. Called whenever `fd` is readable; its failure counts as a dismissal. */
	int (*on_readable)(void *context);
	int fd;
	void *context;
	/* Optional. At a limit, the process and all that it started are killed at once, and a line
	 * on the supervisor's stderr says why. */
	struct resource_limits *limits;
};

/* Waits until the process ends, or ends it when the lifeline does. Then kills everything that it
 * started, reports to the owner, and returns its wait status. */
int supervisor_run(const struct supervisor *self, const struct supervised *process);

/* In the owner. */

struct supervisor_report {
	enum {
		SUPERVISED_ENDED,    /* by itself */
		SUPERVISED_STOPPED,  /* by the supervisor's signals */
		SUPERVISED_DETACHED, /* it still runs */
		SUPERVISOR_LOST,     /* the supervisor died or hung, and the status says SIGKILL */
	} outcome;
	int status; /* as waitpid gives it */
	struct limit_reached limit;
};

/* Makes us inherit the processes of a supervisor that is killed, so that supervisor_stop can kill
 * them. It kills every child of ours in another session, so have no such children of your own. */
void supervisor_adopt_orphans(void);
/*
 * Has all that the process started sent SIGTERM, and does not wait. The supervisor cleans up once
 * they are gone, after SWEEP_GRACE_MS, or when the lifeline ends. Until then the process itself
 * lives, to read their output. It is first sent SUPERVISOR_NOTICE, which is ignored by default.
 */
void supervisor_terminate(const struct supervisor *supervisor);
#define SUPERVISOR_NOTICE SIGURG
/* Has the supervisor end without cleaning up, unless it has been dismissed. Does not wait. */
void supervisor_detach(const struct supervisor *supervisor);
/* Ends the lifeline without waiting, so that several supervisors can clean up at once. */
void supervisor_dismiss(const struct supervisor *supervisor);
/* Dismisses the supervisor, waits for it, and releases it. */
struct supervisor_report supervisor_stop(struct supervisor *supervisor);
