#include "base/interrupt.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

enum { TICK_MS = 100, GRACE_TICKS = 20 };

static volatile sig_atomic_t caught_signal, timed_out, ticks;
static int64_t started_at, timeout, linger_ticks, grace_start;
static int output_fd = -1;
static void (*pass_on)(int signal_number, bool is_second);

static struct {
	struct pollfd input;
	interrupt_listener *hear;
	void *context;
	bool is_hearing;
} listener = { .input.fd = -1 };

static void start_ticking(int64_t delay_ms)
{
	struct itimerval timer = {
		.it_value = { delay_ms / SECOND_MS, delay_ms % SECOND_MS * 1000 },
		.it_interval = { 0, TICK_MS * 1000L },
	};

	setitimer(ITIMER_REAL, &timer, NULL);
}

static void die_by(int signal_number)
{
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static void on_tick(int signal_number)
{
	(void)signal_number;
	if (!caught_signal)
		timed_out = 1;
	ticks++;
}

static void on_signal(int signal_number)
{
	/* timeout(1) and make pass on a signal that the group already got: that is still one. */
	if (caught_signal && ticks == 0)
		return;
	if (pass_on)
		pass_on(signal_number, caught_signal != 0);
	if (caught_signal) {
		die_by(signal_number);
		return;
	}
	caught_signal = signal_number;
	ticks = 0;
	start_ticking(TICK_MS);
}

void interrupt_catch(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	sigset_t none;

	started_at = clock_ms();
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		struct sigaction inherited;

		sigaction(signals[i], NULL, &inherited);
		if (inherited.sa_handler != SIG_IGN)
			sigaction(signals[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* A parent may have left these in a state that would lose our timer or our children. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void interrupt_pass_on(void (*hook)(int signal_number, bool is_second))
{
	pass_on = hook;
}

void interrupt_after(int64_t timeout_ms)
{
	int64_t left = started_at + timeout_ms - clock_ms();

	timeout = timeout_ms;
	if (!caught_signal)
		start_ticking(MAX(left, 1));
}

void interrupt_restart(int64_t timeout_ms)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (!caught_signal) {
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
		/* Discards a tick that is pending. */
		signal(SIGALRM, SIG_IGN);
		sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL);
		timed_out = ticks = 0;
		grace_start = 0;
		started_at = clock_ms();
	}
	if (timeout_ms)
		interrupt_after(timeout_ms);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

void interrupt_listen(int fd, interrupt_listener *hear, void *context)
{
	listener.input = (struct pollfd){ fd, POLLIN };
	listener.hear = hear;
	listener.context = context;
}

int interrupt_input_fd(void)
{
	return listener.is_hearing ? -1 : listener.input.fd;
}

bool interrupt_ends_process(void)
{
	return caught_signal || !listener.hear;
}

/* The listener's own reads come back here. */
static int listen_in(struct error *why)
{
	if (!listener.hear || listener.is_hearing)
		return 0;
	if (poll(&listener.input, 1, 0) <= 0)
		listener.input.revents = 0;
	listener.is_hearing = true;
	int status = listener.hear(listener.context, &listener.input, why);

	listener.is_hearing = false;
	return status;
}

int64_t interrupt_linger(int64_t ms)
{
	int64_t before = linger_ticks * TICK_MS;

	linger_ticks = ms / TICK_MS;
	return before;
}

void interrupt_watch_output(int fd)
{
	output_fd = fd;
}

int interrupt_output_fd(void)
{
	return output_fd;
}

int interrupt_check(struct error *why)
{
	struct pollfd output = { .fd = output_fd };

	if (caught_signal)
		return error_set(why, FAULT_CANCELLED, "cancelled by SIG%s before the job was done",
				 sigabbrev_np(caught_signal));
	if (timed_out)
		return error_set(why, FAULT_TIMEOUT, "not done after %s; raise --timeout",
				 duration_format(timeout).text);
	if (output_fd >= 0 && poll(&output, 1, 0) > 0)
		return error_set(why, FAULT_BROKEN_PIPE, "stdout was closed");
	return listen_in(why);
}

int interrupt_check_grace(struct error *why)
{
	return ticks < grace_start + GRACE_TICKS ? 0 : interrupt_check(why);
}

void interrupt_renew_grace(void)
{
	grace_start = ticks;
}

/* One poll, which a signal or the listener's input may end with nothing ready. */
static int poll_once(struct pollfd *fds, size_t count, int64_t deadline, struct error *why)
{
	AUTO_FREE struct pollfd *all = xcalloc(count + 2, sizeof *all);
	int64_t left = deadline - clock_ms();
	int ready = 0;

	all[0].fd = output_fd;
	all[1] = (struct pollfd){ interrupt_input_fd(), POLLIN };
	if ((caught_signal || timed_out) && ticks >= linger_ticks && interrupt_check(why) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		all[i + 2] = (struct pollfd){ fds[i].fd, fds[i].events };
	if (poll(all, count + 2, (int)MAX(0, MIN(left, INT_MAX))) < 0 && errno != EINTR)
		return error_sys(why, FAULT_INTERNAL_ERROR, "poll");
	if (all[0].revents)
		return error_set(why, FAULT_BROKEN_PIPE, "stdout was closed");
	for (size_t i = 0; i < count; i++)
		ready += (fds[i].revents = all[i + 2].revents) != 0;
	return all[1].revents && listen_in(why) < 0 ? -1 : ready;
}

int interrupt_poll(struct pollfd *fds, size_t count, int64_t deadline, struct error *why)
{
	int ready = listen_in(why);

	while (ready == 0 && (ready = poll_once(fds, count, deadline, why)) == 0 &&
	       clock_ms() < deadline)
		;
	return ready;
}

int interrupt_await_input(int64_t deadline, struct error *why)
{
	return poll_once(NULL, 0, deadline, why);
}

int interrupt_exit(int exit_code)
{
	if (exit_code == EXIT_CANCELLED && caught_signal)
		die_by(caught_signal);
	return exit_code;
}
