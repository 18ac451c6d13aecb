/*
 * A server's process, and its keeper. The keeper is its parent, and does one thing: when the server
 * ends, or we dismiss it, or we die, the keeper ends the server and everything that it started.
 */
#pragma once

#include <sys/types.h>

#include "mcp/config.h"

struct kept {
	pid_t keeper;	  /* 0 once it has been collected */
	int in, out, err; /* our ends of the server's streams; `in` does not block */
	int lifeline;	  /* readable once nothing of the server is left */
};

/* A command that cannot be run is no failure here: kept_collect tells of it. */
int kept_start(struct kept *process, const struct server_config *server, struct error *why);
/* Ends its input. Soon after, it gets SIGTERM, and within a second SIGKILL. Does not wait. */
void kept_dismiss(struct kept *process);
/* Dismisses it and waits, then says how it ended. What it wrote can still be read. */
void kept_collect(struct kept *process, struct error *ending);
void kept_release(struct kept *process);
