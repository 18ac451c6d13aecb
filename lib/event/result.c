#include "event/result.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "event/event.h"

enum { REFUSED_HOSTS_MAX = 100 };

static const struct {
	const char *name;
	int exit_code;
} statuses[] = {
	{ "succeeded", EXIT_DONE },
	{ "timeout", EXIT_TIMEOUT },
	{ "cancelled", EXIT_CANCELLED },
	{ "limit_exceeded", EXIT_LIMIT },
};

static const char *status_name(int exit_code)
{
	for (size_t i = 0; i < COUNT_OF(statuses); i++)
		if (statuses[i].exit_code == exit_code)
			return statuses[i].name;
	return "failed";
}

static const char *category_name(int exit_code)
{
	if (exit_code == EXIT_USAGE || exit_code == EXIT_CONFIG)
		return "config";
	return exit_code == EXIT_INTERNAL ? "internal" : "runtime";
}

cJSON *result_new(const struct error *failure)
{
	int exit_code = failure ? error_exit_code(failure) : EXIT_DONE;
	cJSON *result = event_new("result");

	json_add_string(result, "status", status_name(exit_code));
	json_add_integer(result, "exit_code", exit_code);
	if (failure) {
		cJSON *error = json_add_object(result, "error");

		json_add_string(error, "category", category_name(exit_code));
		json_add_string(error, "code", fault_name(failure->fault));
		json_add_string(error, "message", failure->text);
		json_add_bool(error, "retryable",
			      failure->retryable || exit_code == EXIT_TRY_LATER);
	}
	return result;
}

void result_note_refused_host(struct strings *patterns, const cJSON *event)
{
	const char *pattern = json_get_string(event, "allow_host");

	if (pattern && json_member_is(event, "type", "host_refused") &&
	    patterns->count < REFUSED_HOSTS_MAX && !strings_contain(patterns, pattern))
		strings_add(patterns, pattern);
}

void result_append_host_flags(struct buf *out, const struct strings *patterns)
{
	for (size_t i = 0; i < MIN(patterns->count, REFUSED_HOSTS_SHOWN); i++) {
		buf_puts(out, " --allow-host ");
		text_append_shell_word(out, patterns->items[i]);
	}
	if (patterns->count > REFUSED_HOSTS_SHOWN)
		buf_printf(out, " and %zu more", patterns->count - REFUSED_HOSTS_SHOWN);
}

void result_add_refused_hosts(cJSON *result, const struct strings *patterns)
{
	static const char advice[] = "; the sandbox refused hosts, which you can allow with";
	cJSON *error = (cJSON *)json_get(result, "error");
	AUTO_BUF struct buf message = { 0 };

	if (patterns->count == 0)
		return;
	cJSON *list = json_add_array(result, "refused_hosts");

	for (size_t i = 0; i < patterns->count; i++)
		json_add_string(list, NULL, patterns->items[i]);
	/* A message that quotes an earlier one may have the advice already. */
	if (!error || result_exit_code(result) == EXIT_CANCELLED ||
	    strstr(result_message(result), advice))
		return;
	buf_printf(&message, "%s%s", result_message(result), advice);
	result_append_host_flags(&message, patterns);
	json_set(error, "message", cJSON_CreateString(message.data));
}

cJSON *result_overrule(const cJSON *overruled, const struct error *failure)
{
	cJSON *result = result_new(failure);
	AUTO_STRINGS struct strings refused = { 0 };

	JSON_EACH(pattern, json_get(overruled, "refused_hosts"))
		strings_add(&refused, json_string(pattern) ?: "");
	result_add_refused_hosts(result, &refused);
	JSON_EACH(field, overruled)
		if (!json_get(result, field->string) && !text_equal(field->string, "output") &&
		    !text_equal(field->string, "error") &&
		    !text_equal(field->string, "reported_to"))
			json_add_copy(result, field->string, field);
	return result;
}

int result_exit_code(const cJSON *result)
{
	int64_t stated = json_get_integer(result, "exit_code", 0);

	if (stated != 0)
		return stated > 0 && stated <= 255 ? (int)stated : EXIT_RUNTIME;
	for (size_t i = 0; i < COUNT_OF(statuses); i++)
		if (json_member_is(result, "status", statuses[i].name))
			return statuses[i].exit_code;
	return EXIT_RUNTIME;
}

const char *result_status(const cJSON *result)
{
	return status_name(result_exit_code(result));
}

const char *result_message(const cJSON *result)
{
	return json_get_string_or(json_get(result, "error"), "message",
				  "the run did not succeed, and its result gives no reason");
}

int result_error(const cJSON *result, struct error *why)
{
	const cJSON *error = json_get(result, "error");

	error_set(why, fault_by_name(json_get_string_or(error, "code", "")), "%s",
		  result_message(result));
	why->retryable = json_get_bool(error, "retryable");
	return -1;
}

bool result_is_structured(const cJSON *result)
{
	JSON_EACH(passed, json_get(result, "verified"))
		if (json_member_is(passed, "kind", "schema"))
			return true;
	return false;
}

bool answer_is_text(const cJSON *result)
{
	return json_get_string(result, "output") && !result_is_structured(result);
}

void answer_append(struct buf *out, const cJSON *result)
{
	const cJSON *answer = json_get(result, "output");

	if (answer_is_text(result))
		json_unpack(out, json_string(answer));
	else if (answer)
		json_write(out, answer);
}

void answer_append_line(struct buf *out, const cJSON *result)
{
	size_t before = out->length;

	answer_append(out, result);
	if (out->length == before || out->data[out->length - 1] != '\n')
		buf_putc(out, '\n');
}

/* Names this job's stderr, or gives NULL if the stream is not flowing through a pipe. */
static char *stderr_name(int stream_fd)
{
	struct stat stream, errors;

	if (fstat(stream_fd, &stream) < 0 || !S_ISFIFO(stream.st_mode) ||
	    fstat(STDERR_FILENO, &errors) < 0)
		return NULL;
	return xasprintf("%x-%jx-%jx", (unsigned)getpgrp(), (uintmax_t)errors.st_dev,
			 (uintmax_t)errors.st_ino);
}

void result_note_reported(cJSON *result, int output_fd)
{
	AUTO_FREE char *name = stderr_name(output_fd);

	json_remove(result, "reported_to");
	json_add_string(result, "reported_to", name);
}

bool result_was_reported_here(const cJSON *result, int input_fd)
{
	AUTO_FREE char *name = stderr_name(input_fd);

	return json_member_is(result, "reported_to", name);
}
