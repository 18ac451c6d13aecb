/* A private temporary directory that goes away even if its maker is killed. */
#pragma once

#include "base/error.h"
#include "proc/supervisor.h"

/* Zeroed when there is no directory. */
struct temp {
	char *path;
	/* NULL, or another path to it through a link in /tmp. temp_make adds that where `path`
	 * leaves too little of the 108 bytes that a Unix socket's path may have. */
	char *short_path;
	int fd;
	struct supervisor cleaner; /* removes it once every copy of the lifeline is closed */
};

int temp_make(struct temp *temp, struct error *why);
/* The same in a directory whose path has no links, under the name PREFIX-XXXXXX. */
int temp_make_in(struct temp *temp, const char *parent, const char *prefix, struct error *why);
/* Waits until the directory is gone. Stop the processes that use it first. */
void temp_remove(struct temp *temp);
/* Leaves the directory in place for good, and zeroes `temp`. */
void temp_keep(struct temp *temp);
