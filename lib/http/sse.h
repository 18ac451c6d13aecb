/* Server-sent events, from bytes that may be split anywhere. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define SSE_EVENT_MAX (32 * MIB)

/* Set the first two, and leave the rest zero. */
struct sse {
	/* `name` is "" for an event without one. Events without data are skipped. */
	int (*on_event)(void *context, const char *name, const struct buf *data, struct error *why);
	void *context;

	struct buf line, name, data;
	bool after_cr;
};

/* Fails with on_event's error, or FAULT_PROVIDER_ERROR for an event past the limit. */
int sse_feed(struct sse *sse, const char *bytes, size_t length, struct error *why);
/* At the end of the body: delivers a last event that lacks its blank line. */
int sse_finish(struct sse *sse, struct error *why);
void sse_release(struct sse *sse);
