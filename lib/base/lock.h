/* Advisory locks. Each dies with its holder, so none is ever stale. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/error.h"

enum lock_kind {
	LOCK_DESCRIPTOR, /* flock(2), exclusive: lasts as long as the descriptor and its copies */
	LOCK_READER,	 /* a shared record lock of fcntl(2), which belongs to the process */
	LOCK_WRITER,	 /* an exclusive one */
	LOCK_RANGE,	 /* an exclusive one that lasts as long as the descriptor and its copies */
};

struct lock {
	enum lock_kind kind;
	off_t start, length; /* of a record lock; both 0 for the whole file */
	int64_t deadline;    /* on clock_ms; 0 tries once, and NEVER waits */
	bool has_grace; /* keeps trying for a moment after a signal: see interrupt_check_grace */
};

/* Returns 1 with the lock, 0 if another process still holds it at the deadline, or -1. A system
 * error is FAULT_WRITE_FAILED, and errno is its cause. `name` is for the message. */
int lock_take(int fd, const char *name, struct lock lock, struct error *why);

/* Makes a private directory if need be, and returns a descriptor that holds its lock, or -1. */
int lock_dir(const char *dir, int64_t deadline, struct error *why);
