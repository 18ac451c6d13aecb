#include "run/loop_detector.h"

#include "base/text.h"
#include "run/toolset.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define LOG_PREFIX "$TMPDIR/output-"
/* How far before a number its label may start, as in "Time elapsed: 0.3". */
enum { LABEL_REACH = 16 };

/* The length of the word that starts the text if the list has it; else 0. */
static size_t listed_length(const char *text, const char *list)
{
	AUTO_FREE char *word = xstrndup(text, strspn(text, LETTERS));

	return word_is_listed_caseless(word, list) ? strlen(word) : 0;
}

static size_t unit_length(const char *text)
{
	if (text_after(text, "µs"))
		return strlen("µs");
	return listed_length(
		text, "ns us ms s m h sec secs second seconds millis milliseconds min minutes");
}

static bool has_time_label(const char *text, const char *number)
{
	static const char *const labels[] = { "time", "duration", "elapsed", "took" };
	const char *start = number;

	while (start > text && number - start < LABEL_REACH && !strchr("\n,;" DIGITS, start[-1]))
		start--;
	AUTO_FREE char *before = xstrndup(start, (size_t)(number - start));

	for (size_t i = 0; i < COUNT_OF(labels); i++)
		if (strcasestr(before, labels[i]))
			return true;
	return false;
}

/* A time of day is HH:MM:SS. A place in a file, such as a.c:12:34, has fewer parts. */
static bool is_clock(const char *number, size_t length)
{
	return length >= strlen("00:00:00") && number[2] == ':' && number[5] == ':';
}

/* Leaves out what differs each time a command does the same: durations, times of day, and the
 * number of the log that keeps long output. Other numbers stay, as they may show progress. */
static void append_without_timings(struct buf *out, const char *text)
{
	for (const char *at = text; *at;) {
		size_t length = strcspn(at, DIGITS);

		buf_append(out, at, length);
		at += length;
		length = strspn(at, DIGITS ".:");
		const char *unit = at + length + (at[length] == ' ');
		size_t unit_size = length > 0 ? unit_length(unit) : 0;
		bool is_log = (size_t)(at - text) >= strlen(LOG_PREFIX) &&
			      text_after(at - strlen(LOG_PREFIX), LOG_PREFIX);

		if (!unit_size && !is_log && !is_clock(at, length) && !has_time_label(text, at))
			buf_append(out, at, length);
		at = unit_size ? unit + unit_size : at + length;
	}
}

static struct digest step_digest(const struct message *step)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < step->call_count; i++) {
		const struct call *call = &step->calls[i];
		const cJSON *content = json_get(call->result, "content");

		json_write(&text, json_get(call->event, "name"));
		json_write(&text, json_get(call->event, "arguments"));
		json_write(&text, json_get(call->event, "invalid_arguments"));
		append_without_timings(&text, json_string(content) ?: "");
		JSON_EACH(part, content) {
			append_without_timings(&text, json_get_string_or(part, "text", ""));
			buf_puts(&text, json_get_string_or(part, "data", ""));
		}
	}
	return digest_of(text.data, text.length);
}

/* Whether a call only waits or looks. Running the tests again is a loop even while a server runs.
 */
static bool only_looks(const struct call *call)
{
	const char *name = json_get_string(call->event, "name");
	const char *command = json_get_string(json_get(call->event, "arguments"), "command");

	if (!command)
		return !toolset_is_file_writer(name);
	command += strspn(command, " \t\n([");
	return strstr(command, "sleep") || strstr(command, "job-") || command[0] == '-' ||
	       listed_length(
		       command,
		       "cat tail head grep rg wc ls stat test ps pgrep kill wait curl wget nc") > 0;
}

static bool polls_job(const struct message *step)
{
	for (size_t i = 0; i < step->call_count; i++)
		if (!json_get_bool(step->calls[i].result, "jobs_running") ||
		    !only_looks(&step->calls[i]))
			return false;
	return true;
}

size_t loop_detector_add(struct loop_detector *detector, const struct message *step)
{
	if (polls_job(step))
		return 0;
	struct digest latest = step_digest(step);
	size_t rounds = 0;

	for (size_t i = 0; i < LOOP_STEPS_MAX; i++) {
		size_t length = i + 1;
		bool repeats = strcmp(latest.text, detector->earlier[i].text) == 0;

		detector->repeats[i] = repeats ? detector->repeats[i] + 1 : 0;
		if (!rounds && repeats && detector->repeats[i] % length == 0)
			rounds = detector->repeats[i] / length + 1;
	}
	memmove(detector->earlier + 1, detector->earlier, sizeof detector->earlier - sizeof latest);
	detector->earlier[0] = latest;
	return rounds;
}
