/* Kimi Code's stream-json: messages as in Chat Completions. Its errors go to stderr alone. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "bridge/decoder.h"

static void on_assistant(struct transcript *transcript, const cJSON *message)
{
	AUTO_BUF struct buf text = { 0 };

	content_append_text(&text, json_get(message, "content"));
	transcript_request(transcript);
	transcript_append(transcript, CLI_TEXT, text.data);
	JSON_EACH(call, json_get(message, "tool_calls")) {
		const cJSON *function = json_get(call, "function");

		transcript_call(transcript, json_get_string(call, "id"),
				json_get_string(function, "name"), json_get(function, "arguments"));
	}
}

void decode_kimi(struct transcript *transcript, const cJSON *event)
{
	if (json_member_is(event, "role", "assistant")) {
		on_assistant(transcript, event);
	} else if (json_member_is(event, "role", "tool")) {
		transcript_result(transcript, json_get_string(event, "tool_call_id"), "ok",
				  json_get(event, "content"));
	} else if (json_member_is(event, "type", "turn.step.retrying")) {
		transcript_retry(transcript, json_get_integer(event, "status_code", 0),
				 json_get_string(event, "error_message"),
				 (int64_t)MIN(json_double(json_get(event, "delay_ms"), 0), 1e9));
	} else if (json_member_is(event, "type", "session.resume_hint")) {
		/* Only a run that has not failed prints this event. */
		transcript_session(transcript, json_get_string(event, "session_id"));
		transcript_finish(transcript);
		transcript->is_closed = true;
	}
}

/* The last line of a file that holds `text`, parsed; else NULL. Only the file's end is read. */
static cJSON *last_record(const char *dir, const char *name, const char *text)
{
	AUTO_FREE char *path = dir ? path_join(dir, name) : NULL;
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
	AUTO_BUF struct buf tail = { 0 };
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return NULL;
	size_t size = MIN((size_t)status.st_size, 2 * TRANSCRIPT_MAX);
	ssize_t got = pread(fd, buf_reserve(&tail, size), size, status.st_size - (off_t)size);
	const char *last = NULL;

	buf_advance(&tail, (size_t)MAX(got, 0));
	for (char *rest = tail.data, *line; (line = strsep(&rest, "\n"));)
		last = strstr(line, text) ? line : last;
	return last ? json_parse(last, strlen(last), JSON_FRAGMENTS, &(struct error){ 0 }) : NULL;
}

void kimi_check_session(struct transcript *transcript, const char *state_dir)
{
	const char *id = transcript->totals->session;

	if (!transcript->is_finished || transcript->has_failed || !id)
		return;
	AUTO_JSON cJSON *session = last_record(state_dir, "session_index.jsonl", id);
	AUTO_JSON cJSON *reply = last_record(json_get_string(session, "sessionDir"),
					     "agents/main/wire.jsonl", "\"finish\":{");
	const cJSON *finish = json_get(json_get(json_get(reply, "message"), "meta"), "finish");

	if (json_member_is(finish, "finishReason", "truncated"))
		decode_stop_reason(transcript, "length");
	else if (json_member_is(finish, "finishReason", "filtered"))
		decode_stop_reason(transcript, "content-filter");
	else if (cJSON_IsNull(json_get(finish, "finishReason")))
		decode_stop_reason(transcript, NULL);
}
