#include "bridge/exit_status.h"

#include <ctype.h>
#include <sys/wait.h>

#include "bridge/decoder.h"
#include "proc/child.h"

/* Together these fit in an error's text. */
enum { LAST_ERROR_SHOWN = 400, ERRORS_SHOWN = 450 };

/* As one line, without colours or the frames of a stack trace. */
static char *tidy(const char *text)
{
	struct buf line = { 0 };

	for (const char *at = text; *at; at++) {
		if (text_after(at, "\033["))
			at += 2 + strspn(at + 2, "0123456789;?");
		else if (text_after(at, "\n    at "))
			at = strchrnul(at + 1, '\n') - 1;
		else if (!isspace((unsigned char)*at))
			buf_putc(&line, *at);
		else if (line.length > 0 && line.data[line.length - 1] != ' ')
			buf_putc(&line, ' ');
		if (!*at)
			break;
	}
	if (line.length > 0 && line.data[line.length - 1] == ' ')
		buf_truncate(&line, line.length - 1);
	return buf_detach(&line);
}

static int explain(enum fault fault, const char *headline, const char *last_error,
		   const char *errors, struct error *why)
{
	AUTO_FREE char *said = tidy(last_error), *printed = tidy(errors);
	const char *tail = text_tail(printed, ERRORS_SHOWN);
	AUTO_BUF struct buf text = { 0 };

	buf_puts(&text, headline);
	if (said[0])
		buf_printf(&text, ": %.*s", (int)text_floor(said, strnlen(said, LAST_ERROR_SHOWN)),
			   said);
	if (tail[0])
		buf_printf(&text, "; its stderr ends: %s%s", tail == printed ? "" : "...", tail);
	return error_set(why, fault, "%s", text.data);
}

int exit_status_annotate(const struct transcript *transcript, const char *errors, struct error *why)
{
	bool retryable = why->retryable;

	explain(why->fault, why->text, buf_text(&transcript->last_error.text), errors, why);
	why->retryable = retryable;
	return -1;
}

static enum fault fault_of_status(int64_t status)
{
	if (status == 401 || status == 403)
		return FAULT_AUTH_FAILED;
	if (status == 402 || status == 429)
		return status == 402 ? FAULT_QUOTA_EXHAUSTED : FAULT_RATE_LIMITED;
	return status >= 400 && status < 600 ? FAULT_PROVIDER_ERROR : FAULT_AGENT_FAILED;
}

/* The CLI's stderr counts only if its events name no failure, as it may hold commands' output. */
static enum fault classify(const cJSON *adapter, const struct transcript *transcript,
			   const struct cli_exit *ending)
{
	const struct cli_error *last_error = &transcript->last_error;
	const char *said = buf_text(&last_error->text);
	const char *words = transcript->has_failed && said[0] ? said : ending->errors;
	AUTO_FREE char *exit_key = xasprintf("exit %d", WEXITSTATUS(ending->status));

	if (transcript->has_failed && last_error->fault != FAULT_AGENT_FAILED)
		return last_error->fault;
	JSON_EACH(sign, json_get(adapter, "faults"))
		if (text_after(sign->string, "exit ") ? text_equal(sign->string, exit_key) :
							strstr(words, sign->string) != NULL)
			return fault_by_name(json_string(sign));
	return fault_of_status(said[0] ? last_error->status ?: decode_status_in(said) : 0);
}

int exit_status_check(const cJSON *adapter, const struct transcript *transcript,
		      const struct cli_exit *ending, struct error *why)
{
	bool has_exited_well = ending->was_stopped || ending->status == 0;
	const char *said = buf_text(&transcript->last_error.text);
	const char *outcome = "failed";
	struct child_ending death = child_ending(ending->status);
	enum fault fault = classify(adapter, transcript, ending);

	if (!has_exited_well) {
		outcome = death.text;
	} else if (transcript->has_failed) {
		outcome = transcript->is_abandoned ? "was stopped" : "failed";
	} else if (transcript->has_lost_text) {
		fault = FAULT_OUTPUT_TRUNCATED;
		said = TRANSCRIPT_TOO_LONG;
	} else if (!transcript->is_finished) {
		outcome = "ended without a finished answer";
		fault = fault == FAULT_AGENT_FAILED ? FAULT_INCOMPLETE_STREAM : fault;
	} else {
		return 0;
	}
	AUTO_FREE char *headline = xasprintf("%s %s", adapter->string, outcome);

	explain(fault, headline, said, ending->errors, why);
	why->retryable |= transcript->last_error.status >= 500;
	return -1;
}
