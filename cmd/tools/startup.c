#include "tools/startup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"

#define INSTRUCTIONS_MAX (256 * KIB)
#define READING_TIMEOUT_MS (30 * SECOND_MS)

/* Unlike file_read_text, this takes a stray byte of another encoding, which becomes U+FFFD. */
static int read_text(const char *path, struct buf *text, struct error *why)
{
	if (file_read(path, text, INSTRUCTIONS_MAX, why) < 0)
		return -1;
	if (strlen(buf_text(text)) != text->length)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s: holds NUL bytes, so it is not UTF-8 text; save it as UTF-8",
				 path);
	AUTO_JSON cJSON *repaired = json_from_bytes(buf_text(text), text->length);

	buf_truncate(text, 0);
	buf_puts(text, json_string(repaired));
	text_normalise(text);
	return 0;
}

static int emit_instructions(struct agent_call *call, const char *path)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat status;
	struct error why;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	/* Landlock lets stat succeed on a file that it will not let us open. */
	AUTO_CLOSE int allowed = open(path, O_RDONLY | O_NONBLOCK);

	if (allowed < 0)
		return 0;
	if (read_text(path, &text, &why) < 0) {
		call->write(call, why.text, strlen(why.text));
		return -1;
	}
	if (text_is_blank(text.data))
		return 0;
	/* However it was saved, it ends in one newline. */
	while (strchr(" \t\r\n", text.data[text.length - 1]))
		buf_truncate(&text, text.length - 1);
	buf_putc(&text, '\n');
	AUTO_JSON cJSON *entry = cJSON_CreateObject();

	json_add_string(entry, "path", path);
	json_add_string(entry, "text", text.data + strspn(text.data, "\n"));
	AUTO_FREE char *json = json_print(entry);

	call->emit(call, json);
	return 0;
}

/* Runs in the worker. The arguments are the outermost path, such as "../../AGENTS.md". */
static int read_instructions(struct agent_call *call)
{
	for (const char *path = call->arguments; path; path = text_after(path, "../"))
		if (emit_instructions(call, path) < 0)
			return -1;
	return 0;
}

int startup_try_tier(struct worker *probe_worker, const struct sandbox *sandbox, struct error *why)
{
	static const struct worker_code reader = { .call = read_instructions };
	struct sandbox_job job = { .rights = RIGHT_READ | RIGHT_OWN_CODE };

	return worker_start(probe_worker, sandbox, job, &reader, why);
}

static int try_tier(void *probe_worker, const struct sandbox *sandbox, struct error *why)
{
	return startup_try_tier(probe_worker, sandbox, why);
}

int startup_choose_tier(struct worker *probe_worker, struct sandbox *sandbox, struct error *why)
{
	return sandbox_choose_tier(sandbox, try_tier, probe_worker, why);
}

static char *outermost_path(const struct sandbox *sandbox)
{
	AUTO_BUF struct buf path = { 0 };

	for (const char *at = sandbox->workspace + strlen(sandbox->repository); *at; at++)
		if (*at == '/')
			buf_puts(&path, "../");
	buf_puts(&path, "AGENTS.md");
	return buf_detach(&path);
}

cJSON *startup_ask(struct worker *worker, const char *arguments, const char *file,
		   struct error *why)
{
	AUTO_OUTCOME struct outcome outcome = { 0 };
	int64_t deadline = clock_ms() + READING_TIMEOUT_MS;

	worker_ask(worker, "", arguments, NULL);
	while (outcome.state == OUTCOME_PENDING) {
		struct pollfd fds[WORKER_FDS];

		worker_poll_fds(worker, fds);
		int ready = interrupt_poll(fds, WORKER_FDS, deadline, why);

		if (ready < 0)
			return NULL;
		if (ready == 0)
			outcome_fail(&outcome, "reading %s does not end; is it a regular file?",
				     file);
		worker_pump(worker, fds, &outcome);
	}
	if (outcome.state == OUTCOME_OK)
		return TAKE(outcome.emitted) ?: cJSON_CreateArray();
	AUTO_JSON cJSON *reason = outcome_text(&outcome);

	error_set(why, FAULT_BAD_INPUT, "%s", json_string(reason));
	return NULL;
}

cJSON *startup_read_instructions(struct worker *probe_worker, const struct sandbox *sandbox,
				 struct error *why)
{
	AUTO_FREE char *outermost = outermost_path(sandbox);

	return startup_ask(probe_worker, outermost, "AGENTS.md", why);
}
