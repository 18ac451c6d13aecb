/* --trace: what a CLI prints, with its keys masked. Its two streams share the file line by line. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* For one stream. The caller sets the first group, and releases `pending`. */
struct tap {
	int fd;		    /* -1 for no trace */
	const char *prefix; /* of each line */
	const struct strings *secrets;

	struct buf pending;
	bool is_inside_line;
};

/* No bytes stand for the end of the stream. Fails with FAULT_WRITE_FAILED. */
int tap_write(struct tap *tap, const char *bytes, size_t length, struct error *why);
