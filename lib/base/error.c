#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/buf.h"
#include "base/ci_log.h"
#include "base/text.h"

static const struct {
	const char *name;
	int exit_code;
} faults[] = {
#define X(name, exit_code) { #name, exit_code },
	FAULTS(X)
#undef X
};

static void set_text(struct error *why, const char *first, const char *separator,
		     const char *second)
{
	AUTO_FREE char *line = xasprintf("%s%s%s", first, separator, second);
	size_t length = strlen(line), kept = text_floor(line, MIN(length, sizeof why->text - 1));

	why->hint_length -= MIN(why->hint_length, length - kept);
	memcpy(why->text, line, kept);
	why->text[kept] = '\0';
}

int error_set(struct error *why, enum fault fault, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	why->fault = fault;
	why->retryable = false;
	why->hint_length = 0;
	set_text(why, text, "", "");
	return -1;
}

int error_sys(struct error *why, enum fault fault, const char *format, ...)
{
	int cause = errno;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	error_set(why, fault, "%s: %s", text, strerror(cause));
	errno = cause;
	return -1;
}

int error_prefix(struct error *why, const char *format, ...)
{
	va_list arguments;

	if (error_is_interruption(why))
		return -1;
	va_start(arguments, format);
	AUTO_FREE char *context = xvasprintf(format, arguments);
	va_end(arguments);
	set_text(why, context, ": ", why->text);
	return -1;
}

int error_hint(struct error *why, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *hint = xvasprintf(format, arguments);

	va_end(arguments);
	why->hint_length += strlen("; ") + strlen(hint);
	set_text(why, why->text, "; ", hint);
	return -1;
}

char *error_cause(const struct error *why)
{
	size_t length = strlen(why->text);

	return xstrndup(why->text, length - MIN(length, why->hint_length));
}

bool error_is_interruption(const struct error *why)
{
	return why->fault == FAULT_CANCELLED || why->fault == FAULT_TIMEOUT ||
	       why->fault == FAULT_BROKEN_PIPE;
}

int error_recast(struct error *why, enum fault fault)
{
	if (!error_is_interruption(why))
		why->fault = fault;
	return -1;
}

int error_exit_code(const struct error *why)
{
	return faults[why->fault].exit_code;
}

const char *fault_name(enum fault fault)
{
	return faults[fault].name;
}

enum fault fault_by_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		if (strcmp(faults[i].name, name) == 0)
			return (enum fault)i;
	return FAULT_INTERNAL_ERROR;
}

void log_warn(const char *format, ...)
{
	AUTO_BUF struct buf line = { 0 };
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	buf_printf(&line, "%s: ", program_invocation_short_name);
	text_append_visible(&line, text, strlen(text), TEXT_ONE_LINE);
	buf_putc(&line, '\n');
	log_write(line.data, line.length);
}

int error_report(const struct error *why)
{
	if (why->fault != FAULT_BROKEN_PIPE)
		log_warn("%s", why->text);
	return error_exit_code(why);
}
