#include "exec/stage.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"

#define TIMEOUT_MS (2 * SECOND_MS)

static const char *const programs[STAGE_COUNT] = { "bin/agent-prompt", "bin/agent-run",
						   "bin/agent-render" };

/* Shared with the signal handler. */
static volatile sig_atomic_t pids[STAGE_COUNT], caught;

static void pass_on(int signal_number, bool is_second)
{
	int cause = errno;

	caught = signal_number;
	for (size_t i = 0; i < STAGE_COUNT; i++)
		if (pids[i] > 0)
			kill(pids[i], is_second ? SIGKILL : signal_number);
	if (is_second)
		_exit(EXIT_CANCELLED);
	errno = cause;
}

void stages_prepare(void)
{
	io_reserve_standard_streams();
	interrupt_pass_on(pass_on);
	interrupt_catch();
}

/* Signals stay blocked until the stage is ready for them, so that it always has its say. */
static void become(char *const *argv, const struct stage_plan *plan, pid_t parent)
{
	signal(SIGTERM, SIG_DFL);
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
	    (plan->in < 0 || dup2(plan->in, STDIN_FILENO) >= 0) &&
	    (plan->out < 0 || dup2(plan->out, STDOUT_FILENO) >= 0) &&
	    (!plan->dir || chdir(plan->dir) == 0))
		execv(argv[0], argv);
}

/* Returns 0, or errno. vfork saves a copy of our memory, and lets the child tell why it failed. */
static int spawn(enum stage stage, char *const *argv, const struct stage_plan *plan)
{
	volatile int cause = 0;
	pid_t parent = getpid();
	/* NOLINTBEGIN(clang-analyzer-*fork): the child makes only system calls. */
	pid_t pid = vfork();

	if (pid == 0) {
		become(argv, plan, parent);
		cause = errno;
		_exit(EXIT_INTERNAL);
	}
	/* NOLINTEND(clang-analyzer-*fork) */
	if (pid < 0)
		return errno;
	pids[stage] = pid;
	if (caught)
		kill(pid, caught);
	return cause;
}

int stage_start(enum stage stage, const struct stage_plan *plan, struct error *why)
{
	AUTO_FREE char *program = path_installed(programs[stage], why);
	AUTO_STRINGS struct strings argv = { 0 };
	sigset_t all, before;

	if (!program)
		return -1;
	strings_add(&argv, program);
	for (size_t i = 0; i < plan->arguments->count; i++)
		strings_add(&argv, plan->arguments->items[i]);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	int cause = spawn(stage, argv.items, plan);

	sigprocmask(SIG_SETMASK, &before, NULL);
	if (cause == 0)
		return 0;
	stage_wait(stage);
	errno = cause;
	return error_sys(why, FAULT_BAD_CONFIG, "cannot start %s", program);
}

int stage_wait(enum stage stage)
{
	int64_t deadline = NEVER;
	int status = 0;

	/* Only an interruption and its ticks break this wait. */
	while (pids[stage] > 0 && waitpid(pids[stage], &status, 0) < 0 && errno == EINTR) {
		deadline = MIN(deadline, clock_ms() + TIMEOUT_MS);
		if (clock_ms() >= deadline)
			kill(pids[stage], SIGKILL);
	}
	pids[stage] = 0;
	return status;
}

void stage_kill(enum stage stage)
{
	if (pids[stage] > 0)
		kill(pids[stage], SIGKILL);
	stage_wait(stage);
}

char *memory_file(const void *bytes, size_t length, struct error *why)
{
	AUTO_CLOSE int fd = memfd_create("agent-exec", 0);

	if (fd < 0) {
		error_sys(why, FAULT_WRITE_FAILED, "cannot make a file in memory");
		return NULL;
	}
	if (io_write(fd, bytes, length, why) < 0) {
		error_prefix(why, "cannot write a file in memory");
		return NULL;
	}
	return xasprintf("/proc/self/fd/%d", TAKE_FD(fd));
}
