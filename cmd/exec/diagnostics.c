#include "exec/diagnostics.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "event/event.h"
#include "exec/mask.h"
#include "secret/secret.h"

#define EVENTS_MAX (4 * MIB)
#define ANSWER_MAX (256 * KIB)
/* So that one attachment does not crowd the run out. */
#define STRING_MAX (64 * KIB)
/* Kept free for the result. */
#define ENDING_MAX (128 * KIB)
/* A text is masked this far past where it is cut, so that no credential shows in part. */
#define OVERHANG (8 * KIB)
#define CUT_MARK "[cut]"

struct diagnostics {
	int dir;
	int events; /* -1 after a failure */
	size_t written;
	int64_t omitted;
	struct buf answer; /* the model's latest words, whether they were accepted or not */
	struct masker *mask;
};

static int check_empty(const char *dir, struct error *why)
{
	DIR *names = opendir(dir);
	bool is_empty = true;

	if (!names)
		return error_sys(why, FAULT_BAD_INVOCATION, "'%s'", dir);
	for (const struct dirent *each; is_empty && (each = readdir(names));)
		is_empty = text_equal(each->d_name, ".") || text_equal(each->d_name, "..");
	closedir(names);
	return is_empty ? 0 :
			  error_set(why, FAULT_BAD_INVOCATION,
				    "%s is not empty; name a new directory", dir);
}

/* O_EXCL follows no link, which a tool could have left if the directory is in the workspace. */
static int create(int dir, const char *name)
{
	return openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

struct diagnostics *diagnostics_open(const char *dir, struct error *why)
{
	if (file_make_dirs(dir, 0700, why) == 0 && check_empty(dir, why) == 0) {
		AUTO_CLOSE int place = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
		AUTO_CLOSE int events = create(place, "events.jsonl");

		if (events >= 0) {
			struct diagnostics *diagnostics = xmalloc(sizeof *diagnostics);

			*diagnostics = (struct diagnostics){ TAKE_FD(place), TAKE_FD(events),
							     .mask = masker_new() };
			return diagnostics;
		}
		error_sys(why, FAULT_BAD_INVOCATION, "cannot write in %s", dir);
	}
	error_prefix(why, "--diagnostics-dir");
	error_recast(why, FAULT_BAD_INVOCATION);
	return NULL;
}

/* Masks the text into an empty buffer, and cuts it to at most `max` bytes. */
static void clean_text(const struct masker *mask, struct buf *out, const char *text, size_t length,
		       size_t max)
{
	size_t taken = MIN(length, max + OVERHANG);

	masker_append(mask, out, text, taken);
	if (taken == length && out->length <= max)
		return;
	size_t sure = taken == length ? out->length : out->length - MIN(out->length, OVERHANG);

	buf_truncate(out, text_floor(out->data, MIN(sure, max - strlen(CUT_MARK))));
	buf_puts(out, CUT_MARK);
}

static void write_clean(const struct masker *mask, struct buf *out, const cJSON *value)
{
	AUTO_BUF struct buf text = { 0 };
	const char *string = json_string(value);

	if (string && value->string && name_suggests_secret(value->string)) {
		buf_puts(out, "\"[masked]\"");
	} else if (string) {
		clean_text(mask, &text, string, strlen(string), STRING_MAX);
		json_write_string(out, text.data);
	} else if (!value->child) {
		json_write(out, value);
	} else {
		buf_putc(out, cJSON_IsArray(value) ? '[' : '{');
		JSON_EACH(field, value) {
			if (cJSON_IsObject(value)) {
				json_write_string(out, field->string);
				buf_putc(out, ':');
			}
			write_clean(mask, out, field);
			buf_putc(out, field->next ? ',' : cJSON_IsArray(value) ? ']' : '}');
		}
	}
}

/* Returns whether it fitted. */
static bool write_event(struct diagnostics *diagnostics, const cJSON *event, size_t limit)
{
	AUTO_BUF struct buf line = { 0 };
	struct error why;

	write_clean(diagnostics->mask, &line, event);
	buf_putc(&line, '\n');
	if (diagnostics->written + line.length > limit)
		return false;
	diagnostics->written += line.length;
	if (diagnostics->events >= 0 &&
	    io_write(diagnostics->events, line.data, line.length, &why) < 0) {
		log_warn("--diagnostics-dir: cannot write events.jsonl: %s", why.text);
		close_fd(&diagnostics->events);
	}
	return true;
}

void diagnostics_add(struct diagnostics *diagnostics, const cJSON *event)
{
	const char *type = json_get_string(event, "type");

	/* A delta may hold half a credential, and its message follows. */
	if (!diagnostics || text_equal(type, "delta"))
		return;
	if (text_equal(type, "message") && json_member_is(event, "role", "assistant")) {
		buf_truncate(&diagnostics->answer, 0);
		content_append_text(&diagnostics->answer, json_get(event, "content"));
	}
	if (diagnostics->omitted || !write_event(diagnostics, event, EVENTS_MAX - ENDING_MAX))
		diagnostics->omitted++;
}

static void write_answer(const struct diagnostics *diagnostics)
{
	AUTO_BUF struct buf bytes = { 0 }, text = { 0 };
	AUTO_CLOSE int fd = create(diagnostics->dir, "answer.txt");
	struct error why;

	json_unpack(&bytes, diagnostics->answer.data);
	clean_text(diagnostics->mask, &text, bytes.data, bytes.length, ANSWER_MAX);
	if (fd < 0)
		log_warn("--diagnostics-dir: cannot write answer.txt: %m");
	else if (io_write(fd, text.data, text.length, &why) < 0)
		log_warn("--diagnostics-dir: cannot write answer.txt: %s", why.text);
}

void diagnostics_finish(struct diagnostics *diagnostics, const cJSON *result)
{
	if (!diagnostics)
		return;
	AUTO_JSON cJSON *ending = cJSON_Duplicate(result, true);

	if (diagnostics->omitted)
		json_add_integer(ending, "events_omitted", diagnostics->omitted);
	if (!write_event(diagnostics, ending, EVENTS_MAX)) {
		json_remove(ending, "output");
		write_event(diagnostics, ending, EVENTS_MAX);
	}
	if (diagnostics->answer.length > 0)
		write_answer(diagnostics);
}

void diagnostics_release(struct diagnostics **diagnostics)
{
	AUTO_FREE struct diagnostics *old = TAKE(*diagnostics);

	if (!old)
		return;
	close_fd(&old->dir);
	close_fd(&old->events);
	buf_release(&old->answer);
	masker_release(&old->mask);
}
