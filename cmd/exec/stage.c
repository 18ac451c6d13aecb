#include "exec/stage.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "proc/child.h"
#include "proc/sweep.h"

#define TIMEOUT_MS (SWEEP_STOP_MS + SECOND_MS)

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

int stage_start(enum stage stage, const struct stage_plan *plan, struct error *why)
{
	AUTO_FREE char *program = path_installed(programs[stage], why);
	AUTO_STRINGS struct strings argv = { 0 };

	if (!program)
		return -1;
	strings_add(&argv, program);
	strings_add_all(&argv, plan->arguments);
	struct child child = { .argv = argv.items,
			       .environment = environ,
			       .dir = plan->dir,
			       .in = CHILD_GIVEN,
			       .in_fd = plan->in,
			       .out = CHILD_GIVEN,
			       .out_fd = plan->out,
			       .err = CHILD_INHERIT,
			       .is_stage = true };

	if (child_start(&child, why) < 0)
		return -1;
	pids[stage] = child.pid;
	if (caught)
		child_signal(&child, caught);
	return 0;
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
