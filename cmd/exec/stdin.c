#include "exec/stdin.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/text.h"
#include "proc/procfs.h"

/* With no command known to feed the pipe: the wait for its first byte, and for each later one. */
#define IDLE_MS SECOND_MS
#define STALL_MS (10 * SECOND_MS)
/* With one: the silence after which we say what we are waiting for. */
#define NOTICE_MS (10 * SECOND_MS)
#define COMMAND_LINE_MAX (8 * MIB)
/* While a shell has a descriptor redirected, it keeps the original at this number or above. */
enum { SHELL_SAVED_FD = 10, SHELL_SAVED_FD_END = 32 };

static const char *const shells[] = { "sh",   "bash", "dash", "ash",  "zsh", "ksh",
				      "mksh", "yash", "fish", "tcsh", "csh", NULL };
/* These redirect a command's stdin in their own process, before they fork. */
static const char *const early_shells[] = { "dash", "ash", "busybox", NULL };

enum stdin_origin {
	STDIN_SHARED,	    /* the caller reads it too, or may */
	STDIN_FROM_SHELL,   /* by a pipe or a redirection on our command */
	STDIN_FROM_PROGRAM, /* by a program such as sshd, which may never write or close it */
	STDIN_BORROWED,	    /* a file that an early shell has opened, for us or for a group */
};

static bool is_named(const char *path, const char *const *names)
{
	const char *name = basename(path);

	/* A login shell's name starts with a dash. */
	for (name += *name == '-'; *names; names++)
		if (text_equal(name, *names))
			return true;
	return false;
}

static pid_t parent_of(pid_t pid)
{
	struct proc_file status = procfs_read(pid, "status");

	return (pid_t)procfs_field(&status, "\nPPid:");
}

static int stat_descriptor(pid_t pid, int fd, struct stat *file)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", pid, fd);

	return stat(path, file);
}

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A wrapper, such as timeout or sudo, has our command among its arguments. */
static bool is_wrapper(const struct buf *command_line)
{
	const char *const ours[] = { program_invocation_short_name, "agent-chat", NULL };
	const char *start = buf_text(command_line), *end = start + command_line->length;

	for (const char *word = start + strlen(start) + 1; word < end; word += strlen(word) + 1) {
		AUTO_FREE char *first = xstrndup(word, strcspn(word, " "));

		if (is_named(word, ours) || is_named(first, ours))
			return true;
	}
	return false;
}

/* Whether an early shell has redirected its stdin to a file that nobody has read from yet. */
static bool is_borrowed(pid_t shell, const struct stat *input)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", shell);
	AUTO_FREE char *program = realpath(link, NULL);
	struct stat saved;

	if (!S_ISREG(input->st_mode) || lseek(STDIN_FILENO, 0, SEEK_CUR) != 0 || !program ||
	    !is_named(program, early_shells))
		return false;
	/* A regular file up there is the shell's script, and one that we have too was inherited. */
	for (int fd = SHELL_SAVED_FD; fd < SHELL_SAVED_FD_END; fd++)
		if (stat_descriptor(shell, fd, &saved) == 0 && !S_ISREG(saved.st_mode) &&
		    fcntl(fd, F_GETFD) < 0)
			return true;
	return false;
}

/* The nearest ancestor that is no wrapper decides: it either has our stdin too, or gave it to us.
 */
static enum stdin_origin find_origin(const struct stat *input)
{
	for (pid_t pid = getppid(); pid > 0; pid = parent_of(pid)) {
		AUTO_BUF struct buf command_line = { 0 };
		AUTO_FREE char *path = xasprintf("/proc/%d/cmdline", pid);
		struct stat theirs;

		file_read(path, &command_line, COMMAND_LINE_MAX, &(struct error){ 0 });
		bool is_shell = is_named(buf_text(&command_line), shells);
		bool is_visible = stat_descriptor(pid, STDIN_FILENO, &theirs) == 0;
		bool is_hidden = !is_visible && errno != ENOENT;
		bool has_ours = is_visible && is_same(input, &theirs);

		if (is_shell && has_ours)
			return is_borrowed(pid, input) ? STDIN_BORROWED : STDIN_SHARED;
		if (is_shell)
			return is_hidden ? STDIN_SHARED : STDIN_FROM_SHELL;
		if ((has_ours || is_hidden) && is_wrapper(&command_line))
			continue;
		return has_ours ? STDIN_SHARED : STDIN_FROM_PROGRAM;
	}
	return STDIN_FROM_PROGRAM;
}

/* Whether some process has the pipe as its stdout, and so will close it when it is done. */
static bool has_producer(const struct stat *input)
{
	DIR *processes = S_ISFIFO(input->st_mode) ? opendir("/proc") : NULL;
	bool found = false;

	if (!processes)
		return false;
	for (struct dirent *entry; !found && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		struct stat output;

		found = pid > 0 && stat_descriptor(pid, STDOUT_FILENO, &output) == 0 &&
			is_same(input, &output);
	}
	closedir(processes);
	return found;
}

/* As opposed to a named FIFO, which may be held open for ever. */
static bool is_anonymous_pipe(void)
{
	char target[16] = "";

	return readlink("/proc/self/fd/0", target, sizeof target - 1) > 0 &&
	       text_after(target, "pipe:");
}

static int wait_for_data(int64_t ms, struct error *why)
{
	return interrupt_poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, clock_ms() + ms, why);
}

/* Reads a pipe or a socket to its end, or not at all if it is idle. */
static int read_stream(const struct stat *input, bool is_fed, struct buf *text, size_t max,
		       struct error *why)
{
	for (bool has_said = false; text->length <= max;) {
		int ready = wait_for_data(is_fed       ? NOTICE_MS :
					  text->length ? STALL_MS :
							 IDLE_MS,
					  why);
		ssize_t got = ready > 0 ? io_read_some(STDIN_FILENO, text, why) : ready;

		if (got < 0)
			return error_prefix(why, "stdin");
		if (ready > 0 && got == 0)
			return 0;
		if (ready > 0)
			continue;
		if (is_fed && !has_said)
			log_warn("waiting for the command that is piped to us to end");
		has_said = is_fed;
		is_fed = is_fed || has_producer(input);
		if (!is_fed && text->length == 0)
			return 0;
		if (!is_fed)
			return error_set(why, FAULT_BAD_INPUT,
					 "stdin has gone silent without ending; to wait for the "
					 "rest give --file -, or to leave it out </dev/null");
	}
	return error_set(why, FAULT_BAD_INPUT,
			 "stdin is larger than the limit of %zu MiB; "
			 "put it in the workspace for the model to read in parts",
			 max / MIB);
}

/* Not a terminal, or a device such as /dev/null. */
static bool may_hold_input(struct stat *input)
{
	return fstat(STDIN_FILENO, input) == 0 &&
	       (S_ISREG(input->st_mode) || S_ISFIFO(input->st_mode) || S_ISSOCK(input->st_mode));
}

static bool has_data(void)
{
	int waiting;

	return ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting != 0;
}

int stdin_take(int *fd, size_t max, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat input;

	*fd = -1;
	if (!may_hold_input(&input))
		return 0;
	enum stdin_origin origin = find_origin(&input);

	if (origin == STDIN_SHARED || (S_ISREG(input.st_mode) && !has_data()))
		return 0;
	if (S_ISREG(input.st_mode)) {
		/* Opening the file again leaves the shell's offset where it is. */
		*fd = file_open_input(origin == STDIN_BORROWED ? "/dev/stdin" : "-", why);
		return *fd < 0 ? -1 : 0;
	}
	if (read_stream(&input, origin == STDIN_FROM_SHELL && is_anonymous_pipe(), &text, max,
			why) < 0)
		return -1;
	if (strspn(buf_text(&text), " \t\r\n") == text.length)
		return 0;
	*fd = file_in_memory(text.data, text.length, why);
	return *fd < 0 ? -1 : 0;
}

void stdin_warn_if_unread(void)
{
	struct stat input;

	if (may_hold_input(&input) && has_data())
		log_warn("the data on stdin was not read; to attach it give --file -, "
			 "or to silence this </dev/null");
}
