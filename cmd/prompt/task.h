/* The text of a prompt. How it was saved (BOM, CRLF, blank lines at the ends) leaves no trace. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define TASK_MAX (100 * MIB)

/* The command line. Starts as { 0 }. */
struct prompt_settings {
	struct strings task_files, messages;
	struct strings order; /* how those two were interleaved: see struct command */
	struct strings attachments, variables;
	char *system, *schema, *after;
};

/* FAULT_BAD_INVOCATION unless each is NAME=VALUE. */
int task_check_variables(const struct strings *variables, struct error *why);
/* Fills an empty buffer with the files and -m texts, in order, with a blank line between. */
int task_read(const struct prompt_settings *settings, struct buf *task, struct error *why);
/* Fills an empty buffer with one file of instructions. */
int task_read_file(const char *path, struct buf *text, struct error *why);
