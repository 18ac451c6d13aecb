#include "session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "common/tool.h"
#include "proc/sweep.h"

#define UNREAD_MAX (4 * MIB)
#define READ_SIZE (64 * KIB)
enum { PAUSE_MS = 250, LAST_READS = 32 };

static void unlock(pthread_mutex_t **lock)
{
	pthread_mutex_unlock(*lock);
}

/* Holds the session's lock to the end of the scope. */
#define HOLD(session) \
	pthread_mutex_lock(&(session)->lock); \
	AUTO(unlock) __attribute__((unused)) pthread_mutex_t *held = &(session)->lock

/* Returns whether anything came. */
static bool collect(struct shell_session *session)
{
	struct buf *unread = &session->unread;
	ssize_t got = read(session->child.out_fd, buf_reserve(unread, READ_SIZE), READ_SIZE);

	if (got == 0)
		close_fd(&session->child.out_fd);
	buf_advance(unread, (size_t)MAX(got, 0));
	if (unread->length > UNREAD_MAX) {
		session->dropped += UNREAD_MAX / 2;
		buf_drop_front(unread, UNREAD_MAX / 2);
	}
	return got > 0;
}

static void reap(struct shell_session *session)
{
	sweep_session(session->child.pid);
	TEMP_FAILURE_RETRY(waitpid(session->child.pid, &session->status, 0));
	/* The reads are limited, since a process that left the session may go on writing. */
	for (int i = 0; i < LAST_READS && collect(session); i++)
		;
	close_fd(&session->child.out_fd);
	session->has_ended = true;
}

static void terminate(struct shell_session *session)
{
	if (session->has_ended || session->kill_at)
		return;
	session->kill_at = clock_ms() + SWEEP_GRACE_MS;
	sweep_terminate_session(session->child.pid);
}

/* Whether the worker's supervisor has sent every command SIGTERM. */
static bool worker_is_ending(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && sigismember(&pending, SUPERVISOR_NOTICE);
}

/* A shell dies of SIGTERM at once, while the commands that it started still need their time. */
static bool is_over(struct shell_session *session, bool shell_has_ended)
{
	if (!session->kill_at && shell_has_ended && worker_is_ending())
		session->kill_at = clock_ms() + SWEEP_GRACE_MS;
	if (!session->kill_at)
		return shell_has_ended;
	return clock_ms() >= session->kill_at ||
	       (shell_has_ended && !sweep_session_is_running(session->child.pid));
}

static void *follow(void *argument)
{
	struct shell_session *session = argument;
	bool shell_has_ended = false;

	for (int64_t left = session->idle_ms;;) {
		struct pollfd fds[] = { { session->child.out_fd, POLLIN },
					{ shell_has_ended ? -1 : session->pidfd, POLLIN } };

		poll(fds, COUNT_OF(fds), (int)MIN(left, HOUR_MS));
		HOLD(session);
		shell_has_ended |= fds[1].revents != 0;
		left = session->idle_ms - MAX(clock_ms() - session->used_at, 0);
		if (left <= 0 && !shell_has_ended && !session->kill_at) {
			session->was_idle = true;
			terminate(session);
		}
		if (fds[0].revents)
			collect(session);
		if (is_over(session, shell_has_ended))
			reap(session);
		if (session->kill_at)
			left = SWEEP_POLL_MS;
		pthread_cond_signal(&session->changed);
		if (session->has_ended)
			return NULL;
	}
}

static void await_change(struct shell_session *session, int64_t deadline)
{
	pthread_cond_clockwait(
		&session->changed, &session->lock, CLOCK_MONOTONIC,
		&(struct timespec){ deadline / SECOND_MS, deadline % SECOND_MS * 1000000 });
}

struct shell_session *session_start(const char *name, const char *command, int64_t idle_ms,
				    struct error *why)
{
	AUTO_FREE struct shell_session *session = xmalloc(sizeof *session);
	sigset_t notice;

	*session = (struct shell_session){ .idle_ms = idle_ms,
					   .used_at = NEVER,
					   .lock = PTHREAD_MUTEX_INITIALIZER,
					   .changed = PTHREAD_COND_INITIALIZER };
	signal(SIGPIPE, SIG_IGN);
	/* Blocked, so that it stays pending for worker_is_ending. */
	sigemptyset(&notice);
	sigaddset(&notice, SUPERVISOR_NOTICE);
	pthread_sigmask(SIG_BLOCK, &notice, NULL);
	if (tool_start_shell(&session->child, command, NULL, CHILD_PIPE, why) < 0)
		return NULL;
	fcntl(session->child.in_fd, F_SETFL, O_NONBLOCK);
	fcntl(session->child.out_fd, F_SETFL, O_NONBLOCK);
	session->pidfd = (int)syscall(SYS_pidfd_open, session->child.pid, 0);
	if (session->pidfd < 0 ||
	    (errno = pthread_create(&session->follower, NULL, follow, session))) {
		error_sys(why, FAULT_INTERNAL_ERROR, "cannot follow a session");
		close_fd(&session->pidfd);
		child_finish(&session->child, 0);
		return NULL;
	}
	session->name = xstrdup(name);
	session->command = xstrdup(command ?: "bash");
	return TAKE(session);
}

void session_stop(struct shell_session *session)
{
	HOLD(session);
	terminate(session);
	while (!session->has_ended && clock_ms() < session->kill_at)
		await_change(session, session->kill_at);
	if (!session->has_ended)
		sweep_session(session->child.pid);
	while (!session->has_ended)
		pthread_cond_wait(&session->changed, &session->lock);
}

void session_release(struct shell_session *session)
{
	session_stop(session);
	pthread_join(session->follower, NULL);
	child_close_pipes(&session->child);
	close(session->pidfd);
	buf_release(&session->unread);
	free(session->name);
	free(session->command);
	free(session);
}

static void mark_in_use(struct shell_session *session)
{
	HOLD(session);
	session->used_at = NEVER;
}

int session_write(struct shell_session *session, const struct buf *input, int64_t deadline,
		  struct error *why)
{
	struct pollfd room = { session->child.in_fd, POLLOUT };

	mark_in_use(session);
	for (size_t done = 0; done < input->length;) {
		ssize_t sent = write(room.fd, input->data + done, input->length - done);

		if (sent < 0 && errno != EAGAIN)
			return error_set(why, FAULT_BAD_INPUT, "the session's stdin is closed");
		done += (size_t)MAX(sent, 0);
		if (sent < 0 && poll(&room, 1, (int)MAX(deadline - clock_ms(), 0)) == 0)
			return error_set(why, FAULT_BAD_INPUT,
					 "the session is not reading; it took %zu of %zu bytes",
					 done, input->length);
	}
	return 0;
}

bool session_wait(struct shell_session *session, const char *until, int64_t deadline)
{
	const struct buf *unread = &session->unread;
	size_t seen = 0; /* of all the output, dropped bytes too */
	int64_t end = deadline;

	HOLD(session);
	session->used_at = NEVER;
	while (!session->has_ended) {
		size_t total = session->dropped + unread->length;
		size_t fresh = MIN(total - seen + strlen(until ?: ""), unread->length);

		if (until &&
		    memmem(buf_text(unread) + unread->length - fresh, fresh, until, strlen(until)))
			return true;
		if (!until && total > seen)
			end = MIN(deadline, clock_ms() + PAUSE_MS);
		seen = total;
		if (clock_ms() >= end)
			return end < deadline;
		await_change(session, end);
	}
	return true;
}

bool session_take(struct shell_session *session, struct buf *out)
{
	HOLD(session);
	if (session->dropped)
		buf_printf(out, "[%zu earlier bytes were not kept]\n", session->dropped);
	buf_append(out, buf_text(&session->unread), session->unread.length);
	buf_release(&session->unread);
	session->dropped = 0;
	session->used_at = clock_ms();
	return session->has_ended;
}

bool session_describe(struct shell_session *session, struct buf *out)
{
	HOLD(session);
	if (session->was_idle)
		buf_printf(out, "was closed after %s without a call",
			   duration_format(session->idle_ms).text);
	else
		buf_puts(out,
			 session->has_ended ? child_ending(session->status).text : "is running");
	return !session->has_ended;
}
