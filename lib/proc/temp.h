/* A private temporary directory that goes away even if its maker is killed. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Zeroed when there is no directory. */
struct temp {
	char *path;
	int fd;
	pid_t janitor; /* removes the directory once every copy of `lease` is closed */
	int lease;
};

int temp_make(struct temp *temp, struct error *why);
/* The same in a directory whose path has no links, under the name PREFIX-XXXXXX. */
int temp_make_in(struct temp *temp, const char *parent, const char *prefix, struct error *why);
/* Waits until the directory is gone. Stop the processes that use it first. */
void temp_remove(struct temp *temp);
