#include "sandbox/pty.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

static int notify_if(scmp_filter_ctx filter, int call, unsigned argument, uint32_t mask,
		     uint32_t value)
{
	return call < 0 ? 0 :
			  seccomp_rule_add(filter, SCMP_ACT_NOTIFY, call, 1,
					   SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

/* Few files but terminals are opened to read and write without O_CREAT, so few opens wait for us.
 * O_NONBLOCK alone is left out, since that is how bash looks for /dev/tty at each start. */
static int notify_of_opens(scmp_filter_ctx filter, int call, unsigned flags)
{
	const uint32_t mask = O_ACCMODE | O_CREAT;

	return notify_if(filter, call, flags, mask | O_NONBLOCK, O_RDWR) ?:
		       notify_if(filter, call, flags, mask | O_NOCTTY, O_RDWR | O_NOCTTY);
}

int pty_add_rules(scmp_filter_ctx filter)
{
	return notify_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, TIOCSPTLCK)	      ?:
		       notify_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, TIOCGPTPEER) ?:
		       notify_of_opens(filter, SCMP_SYS(open), 1)		      ?:
		       notify_of_opens(filter, SCMP_SYS(openat), 2);
}

/* A terminal's file is unlinked when its master closes. A later one with its number is another. */
static bool is_live(int slave, struct stat *status)
{
	return fstat(slave, status) == 0 && status->st_nlink > 0;
}

bool pty_is_ours(const struct ptys *ptys, const struct stat *status)
{
	struct stat ours;

	for (size_t i = 0; i < ptys->count; i++)
		if (is_live(ptys->slaves[i], &ours) && ours.st_dev == status->st_dev &&
		    ours.st_ino == status->st_ino)
			return true;
	return false;
}

static long field_of(const char *text, const char *name)
{
	const char *at = strstr(text, name);

	return at ? strtol(at + strlen(name), NULL, 10) : -1;
}

/* The number in /dev/pts of the terminal whose master is the call's first argument, or -1. */
static long find_number(const struct caller *caller)
{
	AUTO_FREE char *path =
		xasprintf("/proc/%u/fdinfo/%d", caller->call.pid, (int)caller->call.data.args[0]);
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	char text[256] = "";
	struct statx ptmx;

	/* The numbers of another devpts mean other terminals. */
	if (fd < 0 || read(fd, text, sizeof text - 1) < 0 ||
	    statx(AT_FDCWD, "/dev/ptmx", 0, STATX_MNT_ID, &ptmx) < 0 ||
	    field_of(text, "\nmnt_id:") != (long)ptmx.stx_mnt_id)
		return -1;
	return field_of(text, "\ntty-index:");
}

/* The number is read twice: the caller could close its master, and the user then get the number. */
static int find_slave(const struct caller *caller)
{
	long number = find_number(caller);
	AUTO_FREE char *path = xasprintf("/dev/pts/%ld", number);
	AUTO_CLOSE int slave = open(path, O_PATH);

	return slave >= 0 && find_number(caller) == number && caller_is_waiting(caller) ?
		       TAKE_FD(slave) :
		       -1;
}

static void note_slave(struct ptys *ptys, const struct caller *caller)
{
	AUTO_CLOSE int slave = find_slave(caller);
	struct stat status;

	if (!is_live(slave, &status) || pty_is_ours(ptys, &status))
		return;
	for (size_t i = 0; i < ptys->count; i++) {
		if (!is_live(ptys->slaves[i], &status)) {
			close(ptys->slaves[i]);
			ptys->slaves[i] = TAKE_FD(slave);
			return;
		}
	}
	*PUSH(ptys->slaves, ptys->count) = TAKE_FD(slave);
}

/* Takes `found` over, which may be -1. What is not ours is left for Landlock to refuse. The order
 * matters: a terminal that is live after it was found had its number all the while. */
static int give_slave(const struct ptys *ptys, const struct caller *caller, int found, int flags)
{
	AUTO_CLOSE int slave = found;
	struct stat status;

	if (!is_live(slave, &status) || !pty_is_ours(ptys, &status))
		return REPLY_CONTINUE;
	AUTO_CLOSE int opened =
		open(caller_own_link(slave).path, (flags & O_ACCMODE) | O_NOCTTY | O_NONBLOCK);

	if (opened < 0 || fcntl(opened, F_SETFL, flags & (O_NONBLOCK | O_APPEND)) < 0)
		return -1;
	return caller_reply_fd(caller, opened, flags & O_CLOEXEC);
}

int pty_handle(struct ptys *ptys, const struct caller *caller)
{
	const __u64 *arguments = caller->call.data.args;
	int call = caller->call.data.nr;
	char path[sizeof "/dev/pts/1048576"];

	if (call == SCMP_SYS(ioctl) && (uint32_t)arguments[1] == TIOCGPTPEER)
		return give_slave(ptys, caller, find_slave(caller), (int)arguments[2]);
	if (call == SCMP_SYS(ioctl))
		note_slave(ptys, caller);
	if (ptys->count == 0 || (call != SCMP_SYS(open) && call != SCMP_SYS(openat)))
		return REPLY_CONTINUE;
	arguments += call == SCMP_SYS(openat);
	if (caller_read_text(caller, arguments[0], path, sizeof path) < 0 ||
	    !text_after(path, "/dev/pts/"))
		return REPLY_CONTINUE;
	return give_slave(ptys, caller, open(path, O_PATH | O_NOFOLLOW), (int)arguments[1]);
}
