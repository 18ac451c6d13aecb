/*
 * CI systems obey commands that they find in a job's output, so text from a model must not look
 * like one. GitHub Actions takes "::NAME::" after any white space at the start of a line, and
 * "##[NAME]" anywhere; Azure Pipelines takes "##vso[...]" anywhere. CR also ends their lines.
 *
 * On stderr such text gets a backslash. Stdout must keep its bytes, so under GitHub Actions the
 * runner is told to ignore commands while they go by.
 */
#pragma once

#include "base/buf.h"

/* How much of a command the text so far could be the start of. Zero is the start of a line. */
enum ci_scan { CI_LINE_START, CI_COLON, CI_HASH, CI_HASHES, CI_PLAIN };

/* Moves the scan past one character, and says whether a backslash must come before that. */
bool ci_completes_command(enum ci_scan *scan, const char *at, size_t length);

/* Writes lines to stderr, with control characters made visible and commands broken. All text that
 * is not our own goes there by this function, by log_warn, or through ui/screen.h. */
void log_write(const char *text, size_t length);

/* io_write calls these around each write to stdout. */
void ci_guard_begin(const char *bytes, size_t length);
void ci_guard_end(bool is_mid_line);
/* Tells the writer of this pipe that we read it, so that its output needs no guard. */
void ci_guard_waive(int fd);
