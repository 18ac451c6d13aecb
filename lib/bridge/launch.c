#include "bridge/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/interrupt.h"
#include "base/io.h"

struct order {
	char *program;
	const struct launch *launch;
};

/* Runs confined. The channel closes when the program starts, or else carries errno. */
static void become_cli(int channel, const void *context)
{
	const struct order *order = context;
	const struct strings *variables = order->launch->variables;
	char **argv = order->launch->argv->items;

	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	for (size_t i = 0; i < variables->count; i++)
		putenv(variables->items[i]);
	argv[0] = order->program;
	if (fcntl(channel, F_SETFD, FD_CLOEXEC) == 0 &&
	    dup2(descriptor_receive(channel), STDIN_FILENO) >= 0 &&
	    dup2(descriptor_receive(channel), STDOUT_FILENO) >= 0)
		execvp(argv[0], argv);
	int cause = errno;

	_exit(write(channel, &cause, sizeof cause) < 0 ? EXIT_INTERNAL : EXIT_CONFIG);
}

/* Its stdin is a file in memory, so that neither of us ever waits for the other to read. */
static int send_streams(struct cli *cli, const struct buf *input, struct error *why)
{
	AUTO_CLOSE int in = memfd_create("prompt", MFD_CLOEXEC);
	int ends[2];

	if (in < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return error_sys(why, FAULT_INTERNAL_ERROR, "cannot make pipes");
	AUTO_CLOSE int out = ends[1];

	cli->out = ends[0];
	if (io_write(in, buf_text(input), input->length, why) < 0)
		return error_prefix(why, "cannot hand over the prompt");
	if (lseek(in, 0, SEEK_SET) < 0 || descriptor_send(cli->process.channel, in) < 0 ||
	    descriptor_send(cli->process.channel, out) < 0)
		return error_sys(why, FAULT_INTERNAL_ERROR, "cannot hand over the prompt");
	return 0;
}

int cli_start(struct cli *cli, const struct habitat *habitat, const struct launch *launch,
	      struct error *why)
{
	struct order order = { habitat->program, launch };
	struct sandbox_job job = habitat_job(habitat);
	int cause;

	job.main = become_cli;
	job.context = &order;
	if (confined_start(&cli->process, &habitat->sandbox, &job, why) < 0 ||
	    send_streams(cli, launch->input, why) < 0 ||
	    interrupt_poll(&(struct pollfd){ cli->process.channel, POLLIN }, 1, NEVER, why) < 0)
		return -1;
	if (read(cli->process.channel, &cause, sizeof cause) != sizeof cause)
		return 0;
	return error_set(why, FAULT_BAD_CONFIG, "cannot start %s: %s%s", habitat->program,
			 cause == ENOENT ? "its interpreter is missing" : strerror(cause),
			 habitat->sandbox.tier == TIER_NONE ? "" : "; does it need --readable?");
}

int cli_stop(struct cli *cli)
{
	int status = confined_stop(&cli->process);

	close_fd(&cli->out);
	return status;
}
