/*
 * The three things that end a process from outside: a signal, its timeout, and a stdout that
 * nobody reads any more. Every wait in the libraries gives way to them.
 *
 * From the moment of a signal or the timeout, a timer interrupts system calls ten times a second.
 * So a loop that calls interrupt_check on EINTR cannot miss one, wherever it was at the time.
 * This state belongs to the process, and takes SIGALRM.
 */
#pragma once

#include <poll.h>

#include "base/clock.h"
#include "base/error.h"

/* Catches SIGINT, SIGTERM and SIGHUP, unless they were ignored (as under nohup). A second signal
 * kills at once. SIGPIPE and SIGXFSZ become errors of the write that caused them. */
void interrupt_catch(void);
/* Has the handler call this for the first signal, and for a second just before it kills. */
void interrupt_pass_on(void (*hook)(int signal_number, bool is_second));
/* Sets the timeout, counted from interrupt_catch. */
void interrupt_after(int64_t timeout_ms);
/* For a process that works in turns: forgets a timeout that has run out, and sets one from now, or
 * with 0 none. */
void interrupt_restart(int64_t timeout_ms);
/* Lets waits go on this long after a signal, so that a last stage hears what the others say.
 * Returns the time that was set before. */
int64_t interrupt_linger(int64_t ms);
/* Makes the loss of this descriptor's reader an interruption. */
void interrupt_watch_output(int fd);
/* That descriptor, or -1: for event loops of other libraries, which should wake when it fails. */
int interrupt_output_fd(void);

/* Reads if input->revents is set, and sets input->fd to -1 at the end. Failing interrupts the wait.
 */
typedef int interrupt_listener(void *context, struct pollfd *input, struct error *why);
/* Has every wait and check attend to this descriptor too, since its input may cancel the work. */
void interrupt_listen(int fd, interrupt_listener *hear, void *context);
/* That descriptor, or -1: other event loops call interrupt_check when it is readable. */
int interrupt_input_fd(void);
/* Waits until the listener may have heard something, or the deadline. 0, or -1 when interrupted. */
int interrupt_await_input(int64_t deadline, struct error *why);
/* After an interruption: false if a listener may go on to another turn. */
bool interrupt_ends_process(void);

/* -1 with FAULT_CANCELLED, FAULT_TIMEOUT or FAULT_BROKEN_PIPE once the process should end. */
int interrupt_check(struct error *why);
/* As interrupt_check, but only two seconds after a signal or the timeout: for last words. */
int interrupt_check_grace(struct error *why);
/* Counts those two seconds from now, after a wait for commands to end has used them up. */
void interrupt_renew_grace(void);

/* As poll(2), until a deadline on clock_ms, or NEVER.
 * Returns how many are ready, 0 at the deadline, or -1 when interrupted. */
int interrupt_poll(struct pollfd *fds, size_t count, int64_t deadline, struct error *why);

/* For main to return. If the code is 130 and a signal was caught, dies by that signal instead. */
int interrupt_exit(int exit_code);
