/* One GET for a tool, within a size and a time. No redirect is followed. */
#pragma once

#include "common/tool.h"
#include "http/http.h"

#define DOWNLOAD_MAX (5 * MIB)

struct download {
	/* First, so that its callbacks can find the rest. The caller sets url and deadline, and may
	 * set may_connect and context. */
	struct http_exchange exchange;
	struct buf body;
	bool is_cut; /* the body went on past DOWNLOAD_MAX */
};

#define AUTO_DOWNLOAD AUTO(download_release)
void download_release(struct download *download);

/* In 30 seconds, or sooner if the call's `timeout` says so. */
int64_t download_deadline(const struct tool *tool);
/* A reply of any status is a success. */
int download_run(struct download *download, const char *accept, struct error *why);
