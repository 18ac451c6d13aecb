#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/random.h"

enum { PAUSE_MAX_MS = 20 };

static int try_lock(int fd, struct lock lock)
{
	bool waits = lock.deadline == NEVER;
	struct flock range = { .l_type = lock.kind == LOCK_READER ? F_RDLCK : F_WRLCK,
			       .l_start = lock.start,
			       .l_len = lock.length };

	if (lock.kind == LOCK_DESCRIPTOR)
		return flock(fd, waits ? LOCK_EX : LOCK_EX | LOCK_NB);
	if (lock.kind == LOCK_RANGE)
		return fcntl(fd, waits ? F_OFD_SETLKW : F_OFD_SETLK, &range);
	return fcntl(fd, waits ? F_SETLKW : F_SETLK, &range);
}

int lock_take(int fd, const char *name, struct lock lock, struct error *why)
{
	for (uint64_t pause = 1; try_lock(fd, lock) < 0; pause = MIN(2 * pause, PAUSE_MAX_MS)) {
		if (errno != EAGAIN && errno != EACCES && errno != EINTR)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot lock %s", name);
		if (clock_ms() >= lock.deadline)
			return 0;
		if ((lock.has_grace ? interrupt_check_grace : interrupt_check)(why) < 0)
			return -1;
		/* Jitter keeps the jobs of one make -j from trying in step. */
		poll(NULL, 0, (int)(1 + random_bits() % pause));
	}
	return 1;
}

int lock_dir(const char *dir, int64_t deadline, struct error *why)
{
	if (file_make_dirs(dir, 0700, why) < 0)
		return -1;
	AUTO_CLOSE int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot lock %s", dir);
	int got = lock_take(fd, dir, (struct lock){ .deadline = deadline }, why);

	if (got == 0)
		return error_set(why, FAULT_WRITE_FAILED, "cannot lock %s: it stays in use", dir);
	return got < 0 ? -1 : TAKE_FD(fd);
}
