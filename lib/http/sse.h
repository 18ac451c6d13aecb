/* Server-sent events, from bytes that may be split anywhere. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

#define SSE_EVENT_MAX (32 * MIB)

/* Set the first two, and leave the rest zero. */
struct sse {
	/* `name` is "" for an event without one. Events without data are skipped. */
	int (*on_event)(void *context, const char *name, const struct buf *data, struct error *why);
	void *context;

	/* For resuming a stream: the id of the last whole event, and the pause that the server asks
	 * for. They stay as they are until it sends others. */
	struct buf last_id;
	int64_t retry_ms;

	struct buf line, name, data, id;
	bool after_cr;
	struct buf stray; /* the start of the lines that are no part of any event, joined */
};

/* Fails with on_event's error, or FAULT_PROVIDER_ERROR for an event past the limit. */
int sse_feed(struct sse *sse, const char *bytes, size_t length, struct error *why);
/* At the end of the body: delivers a last event that lacks its blank line. */
int sse_finish(struct sse *sse, struct error *why);
/* Drops an event that was cut, so that the stream which resumes this one can be fed. */
void sse_restart(struct sse *sse);
void sse_release(struct sse *sse);
