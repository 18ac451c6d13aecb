#include "client/snapshot_client.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "event/result.h"

#define EXIT_MS MINUTE_MS
enum { NAMED_MAX = 5 };

static void add_own_file(struct strings *flags, const char *path)
{
	AUTO_FREE char *real = path_destination(path);

	if (real)
		strings_addf(flags, "--own-file=%s", real);
}

static void list_flags(const struct snapshot_request *request, struct strings *flags)
{
	const struct tool_settings *tools = request->tools;
	AUTO_FREE char *journal = request->journal ? path_destination(request->journal) : NULL;

	strings_add(flags, "--record");
	strings_addf(flags, "--program=%s", program_invocation_short_name);
	strings_addf(flags, "--cwd=%s", tools->cwd ?: ".");
	if (tools->mode == SANDBOX_NONE)
		strings_add(flags, "--unconfined");
	for (size_t i = 0; i < tools->hide.count; i++)
		strings_addf(flags, "--hide=%s", tools->hide.items[i]);
	for (size_t i = 0; i < tools->writable.count; i++) {
		const char *path = tools->writable.items[i];

		strings_addf(flags, "--writable=%s", path);
		/* agent-acp names the project's other directories in both lists. A path that is
		 * only writable may be a cache or a shared disk, which is not ours to copy or
		 * revert. */
		if (strings_contain(&tools->readable, path))
			strings_addf(flags, "--root=%s", path);
	}
	for (size_t i = 0; request->own_files && i < request->own_files->count; i++)
		add_own_file(flags, request->own_files->items[i]);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
		AUTO_FREE char *real = realpath(link, NULL);

		if (real)
			add_own_file(flags, real);
	}
	if (journal)
		strings_addf(flags, "--journal=%s", journal);
	if (request->session_id)
		strings_addf(flags, "--session-id=%s", request->session_id);
	if (request->run_id)
		strings_addf(flags, "--run-id=%s", request->run_id);
	if (request->resumes)
		strings_addf(flags, "--resumes=%s", request->resumes);
}

static cJSON *read_snapshot_event(struct snapshot_client *client, struct error *why)
{
	int got = event_child_read(&client->child, NEVER, why);
	struct event *event = &client->child.output.current;

	if (got > 0 && event_is(event, "snapshot")) {
		json_remove(event->json, "v");
		json_remove(event->json, "seq");
		json_remove(event->json, "ts");
		return TAKE(event->json);
	}
	if (got > 0 && event_is(event, "result"))
		result_error(event->json, why);
	else if (got >= 0)
		error_set(why, FAULT_WRITE_FAILED, "agent-session ended before it answered");
	return NULL;
}

cJSON *snapshot_client_start(struct snapshot_client *client, const struct snapshot_request *request,
			     struct error *why)
{
	AUTO_STRINGS struct strings flags = { 0 };

	list_flags(request, &flags);
	/* It outlives us after a kill, so it must not hold our stderr open. */
	client->child.process = (struct child){ .environment = request->environment->items };
	if (event_child_start(&client->child, "agent-session", &flags, why) < 0)
		return NULL;
	cJSON *event = read_snapshot_event(client, why);

	if (!event) {
		event_child_stop(&client->child, 0);
		return NULL;
	}
	client->id = xstrdup(json_get_string_or(event, "id", ""));
	return event;
}

/* Reads to the end of the output, in spite of an interruption. Returns the last event. */
static cJSON *read_last_event(struct snapshot_client *client, struct error *why)
{
	struct lines *lines = &client->child.output.lines;
	AUTO_BUF struct buf text = { 0 };

	buf_append(&text, buf_text(&lines->pending) + lines->start,
		   lines->pending.length - lines->start);
	for (ssize_t got; (got = TEMP_FAILURE_RETRY(
				   read(lines->fd, buf_reserve(&text, 64 * KIB), 64 * KIB))) > 0;)
		buf_advance(&text, (size_t)got);
	const char *end = text.length > 0 ? memrchr(text.data, '\n', text.length - 1) : NULL;
	size_t start = end ? (size_t)(end + 1 - text.data) : 0;
	AUTO_JSON cJSON *event =
		json_parse(text.data + start, text.length - start, JSON_STRICT, why);

	if (json_member_is(event, "type", "snapshot_end"))
		return TAKE(event);
	if (json_member_is(event, "type", "result"))
		result_error(event, why);
	else
		error_set(why, FAULT_WRITE_FAILED, "agent-session ended before it answered");
	return NULL;
}

static void append_paths(struct buf *text, const cJSON *paths)
{
	int named = 0, count = cJSON_GetArraySize(paths);

	JSON_EACH(path, paths)
		if (named < NAMED_MAX)
			buf_printf(text, "%s%s", named++ ? ", " : "", json_string(path));
	if (count > named)
		buf_printf(text, " and %d more", count - named);
}

static void warn_of_losses(const struct snapshot_client *client, const cJSON *fields)
{
	const cJSON *discarded = json_get(fields, "discarded");
	const cJSON *files = json_get(discarded, "files");
	AUTO_BUF struct buf lost = { 0 }, deleted = { 0 };

	if (json_get_bool(discarded, "history"))
		buf_printf(&lost, "git history%s", json_first(files) ? ", and " : "");
	if (json_first(files))
		buf_puts(&lost, "uncommitted work in ");
	append_paths(&lost, files);
	if (lost.length > 0)
		log_warn("the run discarded %s; to restore it: agent-session undo %s", lost.data,
			 client->id);
	append_paths(&deleted, json_get(fields, "left_out_deleted"));
	if (deleted.length > 0)
		log_warn("the run deleted files that the snapshot left out, in %s", deleted.data);
}

void snapshot_client_finish(struct snapshot_client *client, cJSON *result)
{
	AUTO_JSON cJSON *request = event_new("snapshot_end");
	struct error why;

	if (!client->id)
		return;
	event_child_send(&client->child, request);
	event_child_end_input(&client->child);
	AUTO_JSON cJSON *end = read_last_event(client, &why);
	const cJSON *fields = json_get(end, "fields");

	if (!end)
		log_warn("cannot tell what the run changed: %s", why.text);
	warn_of_losses(client, fields);
	JSON_EACH(field, result ? fields : NULL)
		json_set(result, field->string, cJSON_Duplicate(field, true));
	event_child_stop(&client->child, EXIT_MS);
	free(TAKE(client->id));
}
