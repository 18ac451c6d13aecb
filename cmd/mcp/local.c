/* The stdio transport. */
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "json/rpc_channel.h"
#include "mcp/server_process.h"
#include "mcp/transport.h"

#define LOG_KEPT (16 * KIB)
#define READ_SIZE (64 * KIB)
enum { LAST_READS_MAX = 32 };

enum { OUTPUT, INPUT, ERRORS, LIFELINE, WATCHED };

struct local {
	struct link link;
	struct kept process;
	struct rpc_channel channel;
	struct buf *log;
};

static void trim_log(struct buf *log)
{
	if (log->length > 2 * LOG_KEPT)
		buf_drop_front(log, log->length - LOG_KEPT);
}

/* Returns whether there was something. */
static bool read_errors(struct local *local)
{
	if (poll(&(struct pollfd){ local->process.err, POLLIN }, 1, 0) <= 0)
		return false;
	ssize_t got = read(local->process.err, buf_reserve(local->log, READ_SIZE), READ_SIZE);

	if (got == 0)
		close_fd(&local->process.err);
	buf_advance(local->log, (size_t)MAX(got, 0));
	trim_log(local->log);
	return got > 0;
}

static void give_up(struct local *local, const struct error *why)
{
	local->link.trouble.fate = FATE_GONE;
	local->link.trouble.why = *why;
	error_recast(&local->link.trouble.why, FAULT_TOOL_SERVER_FAILED);
}

static void take_line(struct local *local, const struct line *line)
{
	struct answer *trouble = &local->link.trouble;
	struct error why;

	if (rpc_parse(local->link.received, line->text, line->length, &why) == 0)
		return;
	/* Servers print banners and logs here. But to pass over a spoilt reply is to wait in vain.
	 */
	if (line->text[0] == '{' && line->terminated && strstr(line->text, "\"jsonrpc\"") &&
	    strstr(line->text, "\"id\"")) {
		trouble->fate = FATE_FAILED;
		error_set(&trouble->why, FAULT_TOOL_SERVER_FAILED,
			  "it sent a message that is not JSON (%s)", why.text);
		return;
	}
	buf_append(local->log, line->text, line->length);
	buf_putc(local->log, '\n');
	trim_log(local->log);
}

static void read_messages(struct local *local)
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

static void local_dismiss(struct link *link)
{
	struct local *local = (struct local *)link;

	local->channel.output = -1;
	kept_dismiss(&local->process);
}

static void list_fds(const struct local *local, struct pollfd fds[WATCHED])
{
	fds[OUTPUT] = rpc_channel_input_poll(&local->channel);
	fds[INPUT] = rpc_channel_output_poll(&local->channel);
	fds[ERRORS] = (struct pollfd){ local->process.err, POLLIN };
	fds[LIFELINE] = (struct pollfd){ local->process.lifeline, POLLIN };
}

static void local_watch(const struct link *link, struct waits *waits)
{
	struct pollfd fds[WATCHED];

	list_fds((const struct local *)link, fds);
	for (size_t i = 0; i < WATCHED; i++)
		*PUSH(waits->fds, waits->count) = fds[i];
}

static void local_step(struct link *link)
{
	struct local *local = (struct local *)link;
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
			local_dismiss(link);
	} else if (fds[LIFELINE].revents) {
		kept_collect(&local->process, &link->trouble.why);
		link->trouble.fate = FATE_GONE;
	}
}

static void local_send(struct link *link, const cJSON *message, const struct strings *headers)
{
	struct local *local = (struct local *)link;
	struct error why;

	(void)headers;
	if (rpc_channel_send(&local->channel, message, &why) < 0)
		give_up(local, &why);
}

static void local_forget(struct link *link)
{
	(void)link;
}

static void local_close(struct link *link)
{
	struct local *local = (struct local *)link;

	for (int i = 0; i < LAST_READS_MAX && read_errors(local); i++)
		;
	kept_release(&local->process);
	rpc_channel_release(&local->channel);
	free(local);
}

struct link *link_open_local(const struct server_config *config, struct buf *log, struct error *why)
{
	static const struct link_type type = { local_send, local_forget,  local_watch,
					       local_step, local_dismiss, local_close };
	struct kept process;

	if (kept_start(&process, config, why) < 0)
		return NULL;
	struct local *local = xmalloc(sizeof *local);

	*local = (struct local){
		.link = { .type = &type, .config = config, .received = cJSON_CreateArray() },
		.process = process,
		.channel = RPC_CHANNEL(process.out, process.in),
		.log = log,
	};
	return &local->link;
}
