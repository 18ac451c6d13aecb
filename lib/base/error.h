/*
 * Why something failed. A function that takes `struct error *why` fills it in when it returns -1
 * or NULL, and leaves it alone otherwise. The text is one line that names the cause and, where
 * there is one, the remedy.
 */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

/* Public: see agentpipe(7). */
enum exit_code {
	EXIT_DONE = 0,
	EXIT_NO = 1,
	EXIT_USAGE = 2,
	EXIT_CONFIG = 3,
	EXIT_RUNTIME = 4,
	EXIT_NEEDS_PERSON = 5,
	EXIT_TIMEOUT = 6,
	EXIT_LIMIT = 7,
	EXIT_INTERNAL = 70,
	EXIT_TRY_LATER = 75,
	EXIT_CANCELLED = 130,
	EXIT_BROKEN_PIPE = 141,
};

/* Each name is public too, as `error.code` in a result. */
#define FAULTS(X) \
	X(INTERNAL_ERROR, EXIT_INTERNAL) \
	X(GAVE_UP, EXIT_NO) \
	X(CHECK_FAILED, EXIT_NO) \
	X(CHECK_TAMPERED, EXIT_NO) \
	X(DOCUMENT_INVALID, EXIT_NO) \
	X(MILESTONE_STUCK, EXIT_NO) \
	X(BAD_INVOCATION, EXIT_USAGE) \
	X(BAD_INPUT, EXIT_USAGE) \
	X(BAD_SCHEMA, EXIT_USAGE) \
	X(BAD_CONFIG, EXIT_CONFIG) \
	X(AUTH_FAILED, EXIT_CONFIG) \
	X(SANDBOX_UNAVAILABLE, EXIT_CONFIG) \
	X(PROVIDER_ERROR, EXIT_RUNTIME) \
	X(CONNECTION_FAILED, EXIT_RUNTIME) \
	X(CONTEXT_OVERFLOW, EXIT_RUNTIME) \
	X(REFUSED, EXIT_RUNTIME) \
	X(EMPTY_RESPONSE, EXIT_RUNTIME) \
	X(OUTPUT_TRUNCATED, EXIT_RUNTIME) \
	X(STRUCTURED_OUTPUT_INVALID, EXIT_RUNTIME) \
	X(INCOMPLETE_STREAM, EXIT_RUNTIME) \
	X(TOOL_SERVER_FAILED, EXIT_RUNTIME) \
	X(PROTECTED_FILE_CHANGED, EXIT_RUNTIME) \
	X(REPLAY_MISMATCH, EXIT_RUNTIME) \
	X(AGENT_FAILED, EXIT_RUNTIME) \
	X(WRITE_FAILED, EXIT_RUNTIME) \
	X(OUTPUT_LAST_MESSAGE_WRITE_FAILED, EXIT_RUNTIME) \
	X(PERMISSION_DENIED, EXIT_NEEDS_PERSON) \
	X(QUESTION_UNANSWERED, EXIT_NEEDS_PERSON) \
	X(TIMEOUT, EXIT_TIMEOUT) \
	X(STEP_LIMIT, EXIT_LIMIT) \
	X(TOKEN_LIMIT, EXIT_LIMIT) \
	X(COST_LIMIT, EXIT_LIMIT) \
	X(BUDGET_SPENT, EXIT_LIMIT) \
	X(MILESTONE_LIMIT, EXIT_LIMIT) \
	X(LOOP_DETECTED, EXIT_LIMIT) \
	X(SESSION_BUSY, EXIT_TRY_LATER) \
	X(BUDGET_BUSY, EXIT_TRY_LATER) \
	X(RATE_LIMITED, EXIT_TRY_LATER) \
	X(QUOTA_EXHAUSTED, EXIT_TRY_LATER) \
	X(CANCELLED, EXIT_CANCELLED) \
	X(BROKEN_PIPE, EXIT_BROKEN_PIPE)

enum fault {
#define X(name, exit_code) FAULT_##name,
	FAULTS(X)
#undef X
};

struct error {
	enum fault fault;
	bool retryable; /* the same command may well succeed later */
	char text[1024];
	size_t hint_length; /* of the end of the text that error_hint added */
};

/* These three return -1, so that a caller can `return error_set(...)`. Long text is cut. */
int error_set(struct error *why, enum fault fault, const char *format, ...) PRINTF_LIKE(3);
/* Ends the text with ": " and what errno says. Keeps errno. */
int error_sys(struct error *why, enum fault fault, const char *format, ...) PRINTF_LIKE(3);
/* Puts "CONTEXT: " before the text of an error that is already set, unless it is an interruption.
 */
int error_prefix(struct error *why, const char *format, ...) PRINTF_LIKE(2);

/* Ends the text with "; " and what the user can do about it. Returns -1. */
int error_hint(struct error *why, const char *format, ...) PRINTF_LIKE(2);
/* The text without its hints. The caller frees it. */
char *error_cause(const struct error *why);

/* Gives an error another fault, unless it tells of a signal, the timeout or a closed stdout. */
int error_recast(struct error *why, enum fault fault);
bool error_is_interruption(const struct error *why);

int error_exit_code(const struct error *why);
const char *fault_name(enum fault fault);
/* FAULT_INTERNAL_ERROR for a name that is not known. */
enum fault fault_by_name(const char *name);

/* Writes "PROGRAM: TEXT" to stderr as one line, by log_write (base/ci_log.h). */
void log_warn(const char *format, ...) PRINTF_LIKE(1);
/* Logs the error, unless the fault is a closed stdout, and returns the exit code. */
int error_report(const struct error *why);
