#include "common/download.h"

#include "base/clock.h"
#include "http/pool.h"

enum { SECONDS_MAX = 30 };

void download_release(struct download *download)
{
	strings_release(&download->exchange.reply_headers);
	buf_release(&download->body);
}

int64_t download_deadline(const struct tool *tool)
{
	double seconds = json_double(json_get(tool->arguments, "timeout"), SECONDS_MAX);

	return clock_ms() + (int64_t)(MIN(seconds, SECONDS_MAX) * SECOND_MS);
}

static int keep(struct http_exchange *exchange, const char *bytes, size_t length, struct error *why)
{
	struct download *download = (struct download *)exchange;
	size_t room = DOWNLOAD_MAX - download->body.length;

	buf_append(&download->body, bytes, MIN(length, room));
	download->is_cut = length > room;
	return download->is_cut ? error_set(why, FAULT_BAD_INPUT, "the reply is too long") : 0;
}

static int transfer(struct http_pool *pool, struct download *download, struct error *why)
{
	AUTO(http_end)
	struct http_transfer *transfer = http_begin(pool, HTTP_GET, &download->exchange, why);
	int progress = transfer ? 0 : -1;

	while (progress == 0) {
		int64_t left = download->exchange.deadline - clock_ms();

		if (left <= 0)
			return error_set(why, FAULT_CONNECTION_FAILED,
					 "timed out before the whole reply had come");
		http_pool_poll(pool, NULL, 0, (int)left);
		progress = http_progress(transfer, why);
	}
	return progress > 0 || download->is_cut ? 0 : -1;
}

int download_run(struct download *download, const char *accept, struct error *why)
{
	AUTO(http_pool_close) struct http_pool *pool = http_pool_open(why);
	AUTO_STRINGS struct strings headers = { 0 };

	if (!pool)
		return -1;
	strings_addf(&headers, "Accept: %s", accept);
	buf_puts(&download->body, "");
	download->exchange.headers = &headers;
	download->exchange.on_body = keep;
	download->exchange.decompresses = true;
	int status = transfer(pool, download, why);

	download->exchange.headers = NULL;
	return status;
}
