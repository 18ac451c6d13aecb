#include "bridge/cli_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "proc/descriptor.h"

/* Runs confined. The channel closes when the program starts, or else carries errno. */
static void become_cli(int channel, const void *context)
{
	const struct cli *cli = context;
	const struct strings *variables = &cli->request->variables;
	char **argv = cli->request->argv.items;

	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	for (size_t i = 0; i < variables->count; i++)
		putenv(variables->items[i]);
	argv[0] = cli->habitat->program;
	if (fcntl(channel, F_SETFD, FD_CLOEXEC) == 0 &&
	    dup2(descriptor_receive(channel), STDIN_FILENO) >= 0 &&
	    dup2(descriptor_receive(channel), STDOUT_FILENO) >= 0)
		execvp(argv[0], argv);
	int cause = errno;

	_exit(write(channel, &cause, sizeof cause) < 0 ? EXIT_INTERNAL : EXIT_CONFIG);
}

static int try_tier(void *context, const struct sandbox *sandbox, struct error *why)
{
	struct cli *cli = context;
	const struct temp *temp = &cli->habitat->temp;
	struct sandbox_job job = { .rights = RIGHT_READ | RIGHT_WRITE | RIGHT_EXEC | RIGHT_NETWORK,
				   .temp = temp->path ? temp : NULL,
				   .main = become_cli,
				   .context = cli };

	return confined_start(&cli->process, sandbox, &job, why);
}

int cli_prepare(struct cli *cli, struct error *why)
{
	struct habitat *habitat = cli->habitat;

	if (habitat->has_tier)
		return try_tier(cli, &habitat->sandbox, why);
	if (sandbox_choose_tier(&habitat->sandbox, try_tier, cli, why) < 0)
		return -1;
	habitat->has_tier = true;
	watch_start(&habitat->watch, &habitat->sandbox);
	return 0;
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

int cli_start(struct cli *cli, struct error *why)
{
	const struct habitat *habitat = cli->habitat;
	int cause;

	if (send_streams(cli, &cli->request->input, why) < 0 ||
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
