#include "json/rpc_channel.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"

void rpc_channel_release(struct rpc_channel *channel)
{
	lines_release(&channel->input);
	buf_release(&channel->outgoing);
}

struct pollfd rpc_channel_input_poll(const struct rpc_channel *channel)
{
	return (struct pollfd){ channel->input.at_end ? -1 : channel->input.fd, POLLIN };
}

struct pollfd rpc_channel_output_poll(const struct rpc_channel *channel)
{
	return (struct pollfd){ channel->outgoing.length > 0 ? channel->output : -1, POLLOUT };
}

int rpc_channel_send(struct rpc_channel *channel, const cJSON *message, struct error *why)
{
	if (channel->outgoing.length > RPC_MESSAGE_MAX)
		return error_set(why, FAULT_WRITE_FAILED, "it has stopped reading its input");
	json_write(&channel->outgoing, message);
	buf_putc(&channel->outgoing, '\n');
	rpc_channel_flush(channel);
	return 0;
}

void rpc_channel_flush(struct rpc_channel *channel)
{
	io_drain(channel->output, &channel->outgoing, &channel->sent);
}

static void skip_what_has_come(struct rpc_channel *channel)
{
	struct lines *input = &channel->input;
	bool has_ended = lines_ready(input);

	input->scanned += has_ended;
	input->number += has_ended;
	input->start = input->scanned;
	channel->is_skipping = !has_ended;
}

int rpc_channel_fill(struct rpc_channel *channel, struct error *why)
{
	if (lines_fill(&channel->input, why) < 0)
		return -1;
	if (channel->is_skipping)
		skip_what_has_come(channel);
	return 0;
}

bool rpc_channel_skip(struct rpc_channel *channel, cJSON **request)
{
	const struct lines *input = &channel->input;
	size_t length = input->scanned - input->start;

	if (length <= input->max)
		return false;
	*request = rpc_salvage(input->pending.data + input->start, length);
	skip_what_has_come(channel);
	return true;
}

int rpc_channel_next(struct rpc_channel *channel, struct line *line, struct error *why)
{
	while (lines_ready(&channel->input) || channel->input.at_end) {
		int got = lines_next(&channel->input, line, why);

		if (got <= 0 || !text_is_blank(line->text))
			return got;
	}
	return 0;
}
