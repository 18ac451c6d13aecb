/* The other children of our parent. For the recorder, those are the run's tool servers. */
#pragma once

#include <sys/types.h>

struct sibling {
	pid_t pid;
	int pidfd;
};

/* Set `parent`, and leave the rest zero. */
struct siblings {
	pid_t parent;
	struct sibling *items;
	size_t count;
};

void siblings_release(struct siblings *siblings);

/* Call this often: once the parent is dead, nothing says which processes were its children. */
void siblings_update(struct siblings *siblings);
/* If the parent has died, waits a limited time for the siblings and their children to end. */
void siblings_wait(struct siblings *siblings);
