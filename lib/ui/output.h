/* Where rendered text goes. It gathers in `pending`, and the first failure to write it sticks. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct output {
	int fd;
	const char *name;  /* for messages */
	bool is_spool;	   /* fd is ours, and output_commit gives its contents to the file `name` */
	char *destination; /* where that name led before any tool ran */
	bool is_terminal;  /* whether it may end up on one */
	struct buf pending;
	bool failed;
	struct error failure;
};

struct output output_to_fd(int fd, const char *name);
/* For a file that is to appear whole or not at all. It may have failed already. */
struct output output_to_file(const char *path);
void output_release(struct output *output);

void output_flush(struct output *output);
/* Adds the whole of a regular file. */
void output_add_file(struct output *output, int source);
/* Flushes, and gives a file its contents. */
void output_commit(struct output *output);
/* -1 if anything has failed so far. */
int output_check(const struct output *output, struct error *why);
