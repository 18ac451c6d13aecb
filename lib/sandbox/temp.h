/* A private temporary folder that goes away even if its maker is killed. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Zeroed when there is no folder. */
struct temp {
	char *path;
	int fd;
	pid_t janitor; /* removes the folder once every copy of `lease` is closed */
	int lease;
};

int temp_make(struct temp *temp, struct error *why);
/* The same in a folder whose path has no links, under the name PREFIX-XXXXXX. */
int temp_make_in(struct temp *temp, const char *parent, const char *prefix, struct error *why);
/* Waits until the folder is gone. Stop the processes that use it first. */
void temp_remove(struct temp *temp);
