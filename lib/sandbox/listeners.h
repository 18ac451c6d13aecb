/* Asks the kernel, by sock_diag(7), whose listening socket a connection would reach. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/table.h"

/* The sockets on which confined processes have called listen. Starts as { 0 }. */
struct listeners {
	struct table inodes;
};

enum listener_owner { LISTENER_NONE, LISTENER_OURS, LISTENER_FOREIGN };

/* Returns whether it is new. */
bool listeners_add(struct listeners *ours, uint32_t inode);

/* Our TCP sockets must be bound to the loopback device. An IPv4 address is given as a mapped one,
 * and the port in network order. */
enum listener_owner listeners_find_tcp(const struct listeners *ours, struct in6_addr address,
				       in_port_t port);
/* Whether anyone listens there, in the calling process's network. */
bool listeners_have_tcp(struct in6_addr address, in_port_t port);
/* For the Unix socket whose file has this inode. */
enum listener_owner listeners_find_file(const struct listeners *ours, ino_t inode);
/* For the Unix socket with this abstract name, which starts with its NUL. */
enum listener_owner listeners_find_name(const struct listeners *ours, const char *name,
					size_t length);

enum { LOOPBACK_DEVICE = 1 }; /* its index, in every network namespace */

/* For a connection that was accepted on IPv4's loopback: whether this user owns the other end. */
bool listeners_peer_is_user(int connection, uid_t user);
