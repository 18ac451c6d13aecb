/* The commands of agent-cache. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct cache_settings {
	struct strings operands; /* the command, and its directory or stream */
	char *max_size;
	int64_t older_than_ms;
	bool dry_run, json;
};

/* Appends what is to be printed. */
int cache_command(const struct cache_settings *settings, struct buf *out, struct error *why);
