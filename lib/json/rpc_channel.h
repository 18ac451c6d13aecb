/* JSON-RPC over a pair of descriptors, one message a line, for a poll loop. If the output is
 * non-blocking, a peer that has stopped reading cannot hold us up. */
#pragma once

#include <poll.h>

#include "base/io.h"
#include "json/rpc_message.h"

/* Start with RPC_CHANNEL. */
struct rpc_channel {
	struct lines input;
	int output;
	struct buf outgoing;
	size_t sent; /* of outgoing */
	bool is_skipping;
};

#define RPC_CHANNEL(input_fd, output_fd) \
	((struct rpc_channel){ .input = { .fd = (input_fd), .max = RPC_MESSAGE_MAX }, \
			       .output = (output_fd) })

/* Does not close the descriptors. */
void rpc_channel_release(struct rpc_channel *channel);

/* What to poll; the fd is -1 when there is nothing to wait for. */
struct pollfd rpc_channel_input_poll(const struct rpc_channel *channel);
struct pollfd rpc_channel_output_poll(const struct rpc_channel *channel);

/* Queues a message, and writes what can be written. Fails if the peer is far behind. */
int rpc_channel_send(struct rpc_channel *channel, const cJSON *message, struct error *why);
/* Writes more of the queue. If the peer has closed its end, that is dropped: its output tells. */
void rpc_channel_flush(struct rpc_channel *channel);

/* Reads once. Call it when the input is ready. */
int rpc_channel_fill(struct rpc_channel *channel, struct error *why);
/* The next line that has arrived and is not blank, for rpc_parse: 1, 0 if there is none, or -1. */
int rpc_channel_next(struct rpc_channel *channel, struct line *line, struct error *why);
/* For a server that lives on, after either of those has failed: if that was for a line's length,
 * drops the line, also what is still to come of it, and returns true. *request is then as
 * rpc_salvage gives it. */
bool rpc_channel_skip(struct rpc_channel *channel, cJSON **request);
