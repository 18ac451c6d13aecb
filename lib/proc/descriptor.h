/* Handing an open file to another process, over a Unix socket. */
#pragma once

/* Both return -1 with errno set. */
int descriptor_send(int socket, int fd);
/* The descriptor, which closes on exec. */
int descriptor_receive(int socket);
