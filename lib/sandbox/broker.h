/*
 * The system calls that a supervisor looks at, or carries out, for its confined processes. Such a
 * call waits, by seccomp's user notification, until the supervisor has replied. The kernel allows
 * one listener for a process and its descendants, so all duties share it.
 *
 * A call that is let continue may have other arguments by then, since another thread can change
 * them. So a guard reads the arguments once, and carries the call out itself.
 */
#pragma once

#include <seccomp.h>

#include "base/table.h"
#include "sandbox/caller.h"
#include "sandbox/internal.h"
#include "sandbox/pty.h"

enum broker_duty {
	BROKER_READS = 1 << 0,	    /* track.h */
	BROKER_HARD_LINKS = 1 << 1, /* hard_links.h */
	BROKER_REFUSALS = 1 << 2,   /* sockets.h, for the namespaces tier */
	/* These are for the Landlock tier, in place of a namespace. */
	BROKER_SOCKETS = 1 << 3,  /* sockets.h */
	BROKER_METADATA = 1 << 4, /* metadata.h */
	BROKER_PTYS = 1 << 5,	  /* pty.h */
};

/* False if we already run under a listener, or may not read our children's memory. */
bool broker_is_available(void);
/* What the supervisor of a process with these rights does for it. */
unsigned broker_duties(const struct sandbox *sandbox, unsigned rights);

/* In the process, before it is confined: sends the supervisor what it needs to listen. */
int broker_attach(const struct sandbox *sandbox, unsigned duties, int socket, struct error *why);

/* In the supervisor, which keeps it until it exits. */
struct broker {
	const struct sandbox *sandbox;
	const struct sandbox_view *view;
	unsigned rights, duties;
	int listener; /* -1 if broker_attach failed */
	int refused_ports;
	struct tracker *tracker;
	struct sockets *sockets;
	struct ptys ptys;
	struct table linked_inside; /* the files whose hard links were all made by our processes */
};

/* Waits for broker_attach. `log` is for track.h, and `refused_ports` for sockets.h. */
struct broker broker_start(const struct sandbox *sandbox, const struct sandbox_view *view,
			   unsigned rights, int socket, int log, int refused_ports);
/* Deals with one call, when the listener is readable. Fails if the log cannot be written. */
int broker_serve(struct broker *broker);
