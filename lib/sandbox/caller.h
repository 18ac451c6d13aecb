/*
 * A confined thread that waits in a system call for its supervisor's reply (see broker.h).
 * Each function that can fail returns -1 with errno set.
 */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct caller {
	int listener;
	struct seccomp_notif call;
};

/* What a handler of a call returns, besides 0 for its success and -1 with errno for its failure. */
enum {
	REPLY_CONTINUE =
		1,  /* the kernel carries the call out, with arguments that may have changed */
	REPLY_SENT, /* the handler has replied, or will */
};

void caller_reply(const struct caller *caller, int reply);
/* Makes the call return a copy of our descriptor. Returns REPLY_SENT. */
int caller_reply_fd(const struct caller *caller, int fd, bool closes_on_exec);
/* Ask this between looking into the caller and acting for it: a dead thread's id can be reused. */
bool caller_is_waiting(const struct caller *caller);

/* These fail with EPERM or EACCES if the caller is not dumpable. */

int caller_read(const struct caller *caller, uint64_t address, void *into, size_t size);
int caller_read_text(const struct caller *caller, uint64_t address, char *into, size_t size);
/* The inode of the socket that the caller has under a descriptor, or 0 with errno set. */
uint32_t caller_find_socket(const struct caller *caller, int fd);
/* An O_PATH descriptor of what the caller would find with openat, or of `dir` if the path is empty.
 * `flags` may be O_NOFOLLOW. It follows no link of /proc but the caller's own descriptors. */
int caller_open(const struct caller *caller, int dir, const char *path, int flags);

/* The link in /proc to a descriptor, or to the working directory for AT_FDCWD. */
struct fd_link {
	char path[48];
};

struct fd_link caller_link(const struct caller *caller, int fd);
struct fd_link caller_own_link(int fd);
