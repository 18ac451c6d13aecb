#include "bridge/log.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"

enum { LOG_VERSION = 1 };

int log_result(int fd, const cJSON *result, struct error *why)
{
	static const char *const facts[] = {
		"agent",  "model",     "run_id",     "session_id",
		"status", "exit_code", "usage",	     "usage_incomplete",
		"steps",  "denials",   "duration_ms"
	};
	AUTO_JSON cJSON *entry = cJSON_CreateObject();
	AUTO_BUF struct buf line = { 0 };

	json_add_integer(entry, "v", LOG_VERSION);
	json_add_integer(entry, "ts", clock_unix_ms());
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		json_add_copy(entry, facts[i], json_get(result, facts[i]));
	json_add_copy(entry, "error_code", json_get(json_get(result, "error"), "code"));
	json_write(&line, entry);
	buf_putc(&line, '\n');
	/* In one write, so that runs can share the file. */
	errno = ENOSPC;
	if (write(fd, line.data, line.length) != (ssize_t)line.length)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write the log");
	return 0;
}
