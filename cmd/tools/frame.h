/* The messages between the host and a worker: a header, and that many bytes. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

#define FRAME_MAX (32 * MIB)

enum frame_kind {
	FRAME_CALL,  /* to the worker: the tool's name, the arguments and any rules, between NULs */
	FRAME_TEXT,  /* from write() */
	FRAME_EMIT,  /* from emit() */
	FRAME_OK,    /* the call returned 0 */
	FRAME_ERROR, /* it returned something else */
};

struct frame_header {
	uint32_t kind, length;
};

static inline void frame_append(struct buf *out, enum frame_kind kind, const void *bytes,
				size_t length)
{
	buf_append(out, &(struct frame_header){ kind, (uint32_t)length },
		   sizeof(struct frame_header));
	buf_append(out, bytes, length);
}
