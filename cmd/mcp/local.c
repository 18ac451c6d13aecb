/* The stdio transport. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "json/rpc_channel.h"
#include "mcp/transport.h"
#include "proc/child.h"
#include "proc/environment.h"

#define LOG_KEPT (16 * KIB)
#define READ_SIZE (64 * KIB)
enum { LAST_READS_MAX = 32 };
/* With the wait after SIGTERM, this is under the second that our own parent allows us. */
enum { GRACE_MS = 300 };

enum { OUTPUT, INPUT, ERRORS, LIFELINE, WATCHED };

struct local_transport {
	struct transport transport;
	struct child process;
	struct rpc_channel channel;
	struct buf *log;
};

static void trim_log(struct buf *log)
{
	if (log->length > 2 * LOG_KEPT)
		buf_drop_front(log, log->length - LOG_KEPT);
}

/* Returns whether there was something. */
static bool read_errors(struct local_transport *local)
{
	if (poll(&(struct pollfd){ local->process.err_fd, POLLIN }, 1, 0) <= 0)
		return false;
	ssize_t got = read(local->process.err_fd, buf_reserve(local->log, READ_SIZE), READ_SIZE);

	if (got == 0)
		close_fd(&local->process.err_fd);
	buf_advance(local->log, (size_t)MAX(got, 0));
	trim_log(local->log);
	return got > 0;
}

static void give_up(struct local_transport *local, const struct error *why)
{
	local->transport.failure.status = ANSWER_GONE;
	local->transport.failure.why = *why;
	error_recast(&local->transport.failure.why, FAULT_TOOL_SERVER_FAILED);
}

static void take_line(struct local_transport *local, const struct line *line)
{
	struct mcp_answer *failure = &local->transport.failure;
	struct error why;

	if (rpc_parse(local->transport.received, line->text, line->length, &why) == 0)
		return;
	/* Servers print banners and logs on stdout, which we skip. A malformed reply fails the
	 * request instead, or we would wait for it until the timeout. */
	if (line->text[0] == '{' && line->terminated && strstr(line->text, "\"jsonrpc\"") &&
	    strstr(line->text, "\"id\"")) {
		failure->status = ANSWER_FAILED;
		error_set(&failure->why, FAULT_TOOL_SERVER_FAILED,
			  "it sent a message that is not JSON (%s)", why.text);
		return;
	}
	buf_append(local->log, line->text, line->length);
	buf_putc(local->log, '\n');
	trim_log(local->log);
}

static void read_messages(struct local_transport *local)
{
	struct error why;
	struct line line;
	int got = rpc_channel_fill(&local->channel, &why);

	if (got == 0)
		while ((got = rpc_channel_next(&local->channel, &line, &why)) > 0)
			take_line(local, &line);
	if (got < 0 && !error_is_interruption(&why)) {
		error_prefix(&why, "its output");
		give_up(local, &why);
	}
}

static void local_dismiss(struct transport *transport)
{
	struct local_transport *local = (struct local_transport *)transport;

	local->channel.output = -1;
	close_fd(&local->process.in_fd);
	supervisor_dismiss(&local->process.supervisor);
}

static void list_fds(const struct local_transport *local, struct pollfd fds[WATCHED])
{
	fds[OUTPUT] = rpc_channel_input_poll(&local->channel);
	fds[INPUT] = rpc_channel_output_poll(&local->channel);
	fds[ERRORS] = (struct pollfd){ local->process.err_fd, POLLIN };
	fds[LIFELINE] = (struct pollfd){ local->process.supervisor.lifeline, POLLIN };
}

static void local_watch(const struct transport *transport, struct poll_set *polled)
{
	struct pollfd fds[WATCHED];

	list_fds((const struct local_transport *)transport, fds);
	for (size_t i = 0; i < WATCHED; i++)
		*PUSH(polled->fds, polled->count) = fds[i];
}

static void explain_ending(struct supervisor_report report, struct error *why)
{
	if (report.outcome == SUPERVISOR_LOST)
		error_set(why, FAULT_TOOL_SERVER_FAILED, "its parent process was killed");
	/* We dismiss a server for other causes too, but then nobody asks how it ended. */
	else if (report.outcome == SUPERVISED_STOPPED)
		error_set(why, FAULT_TOOL_SERVER_FAILED, "it closed its stdout");
	else
		error_set(why, FAULT_TOOL_SERVER_FAILED, "it %s", child_ending(report.status).text);
}

static void local_step(struct transport *transport)
{
	struct local_transport *local = (struct local_transport *)transport;
	struct pollfd fds[WATCHED];

	list_fds(local, fds);
	if (poll(fds, WATCHED, 0) <= 0)
		return;
	if (fds[INPUT].revents)
		rpc_channel_flush(&local->channel);
	if (fds[ERRORS].revents)
		read_errors(local);
	if (fds[OUTPUT].revents) {
		read_messages(local);
		if (local->channel.input.at_end)
			local_dismiss(transport);
	} else if (fds[LIFELINE].revents) {
		explain_ending(child_stop_supervised(&local->process), &transport->failure.why);
		transport->failure.status = ANSWER_GONE;
	}
}

static void local_send(struct transport *transport, const cJSON *message,
		       const struct strings *headers)
{
	struct local_transport *local = (struct local_transport *)transport;
	struct error why;

	(void)headers;
	if (rpc_channel_send(&local->channel, message, &why) < 0)
		give_up(local, &why);
}

static void local_forget(struct transport *transport)
{
	(void)transport;
}

static void local_close(struct transport *transport)
{
	struct local_transport *local = (struct local_transport *)transport;

	for (int i = 0; i < LAST_READS_MAX && read_errors(local); i++)
		;
	local_dismiss(transport);
	if (local->process.pid)
		child_stop_supervised(&local->process);
	child_close_pipes(&local->process);
	rpc_channel_release(&local->channel);
	free(local);
}

static int start_server(struct child *process, const struct server_config *config,
			struct error *why)
{
	const char *command = config->argv.items[0];
	AUTO_FREE char *inside = path_join(config->dir, ".");

	if (access(inside, X_OK) < 0)
		return error_sys(why, FAULT_BAD_CONFIG, "cannot enter its \"cwd\", %s",
				 config->dir);
	*process = (struct child){
		.argv = config->argv.items,
		.search_path = environment_get(&config->environment, "PATH") ?: CHILD_DEFAULT_PATH,
		.environment = config->environment.items,
		.dir = config->dir,
		.in = CHILD_PIPE,
		.out = CHILD_PIPE,
		.err = CHILD_PIPE,
		.is_supervised = true,
		.grace_ms = GRACE_MS,
	};
	supervisor_adopt_orphans();
	if (child_start(process, why) == 0)
		return fcntl(process->in_fd, F_SETFL, O_NONBLOCK);
	if (errno != ENOENT)
		return -1;
	return error_set(why, FAULT_BAD_CONFIG, "cannot find the command '%s'; %s", command,
			 strchr(command, ' ') ? "its arguments belong in \"args\"" :
						"install it, or give its full path");
}

struct transport *transport_open_local(struct server_config *config, struct buf *log,
				       struct error *why)
{
	static const struct transport_ops type = { local_send, local_forget,  local_watch,
						   local_step, local_dismiss, local_close };
	struct child process;

	if (start_server(&process, config, why) < 0)
		return NULL;
	struct local_transport *local = xmalloc(sizeof *local);

	*local = (struct local_transport){
		.transport = { .type = &type, .config = config, .received = cJSON_CreateArray() },
		.process = process,
		.channel = RPC_CHANNEL(process.out_fd, process.in_fd),
		.log = log,
	};
	return &local->transport;
}
