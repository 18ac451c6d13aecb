/* Handing open files to another process. Each function returns -1 with errno set. */
#pragma once

/* Over a Unix socket. The descriptor that is received closes on exec. */
int descriptor_send(int socket, int fd);
int descriptor_receive(int socket);

enum { DESCRIPTORS_MAX = 16 };

/* For a new process: makes descriptor i a copy of fds[i], unless that is -1. It leaves further
 * copies above `count`, which close on exec. Safe after vfork. */
int descriptors_arrange(const int *fds, int count);
