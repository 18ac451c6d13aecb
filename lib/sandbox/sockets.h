/*
 * Sockets for the Landlock tier, in place of a network namespace: confined processes reach each
 * other's servers and the sandbox's open ports, and nothing else.
 *
 * Landlock's rules know ports and no addresses, and Docker forbids pidfd_getfd. So the supervisor
 * makes each TCP socket, binds it to the loopback device, and keeps a copy through which it binds
 * and connects it. Data does not pass through the supervisor. Where Landlock cannot guard Unix
 * sockets, they are connected in the same way.
 *
 * In either tier, a refused connection to loopback may have been meant for one of the machine's
 * services. Its `struct sandbox_port` is written to the pipe `refused_ports`, unless that is full.
 */
#pragma once

#include "sandbox/broker.h"

/* Returns 0 or a negative errno, as libseccomp does. */
int sockets_add_rules(scmp_filter_ctx filter);

/* In the supervisor, which keeps the result until it exits. */
struct sockets *sockets_new(const struct sandbox *sandbox, int refused_ports);
/* Returns a reply as caller.h describes. It never waits. */
int sockets_handle(struct sockets *sockets, const struct caller *caller);

/* For a call of connect in the namespaces tier, which the kernel is left to refuse. */
void sockets_note_refusal(const struct caller *caller, int refused_ports);
