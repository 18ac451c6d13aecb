#include "proc/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A descriptor cannot travel alone, so it goes with one byte. */
struct fd_message {
	char byte;
	struct iovec data;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr header;
};

static struct cmsghdr *fd_message_prepare(struct fd_message *message)
{
	message->data = (struct iovec){ &message->byte, 1 };
	message->header = (struct msghdr){ .msg_iov = &message->data,
					   .msg_iovlen = 1,
					   .msg_control = message->control,
					   .msg_controllen = sizeof message->control };
	return (struct cmsghdr *)message->control;
}

int descriptor_send(int socket, int fd)
{
	struct fd_message message = { 0 };
	struct cmsghdr *control = fd_message_prepare(&message);

	*control = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof fd),
				     .cmsg_level = SOL_SOCKET,
				     .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(control), &fd, sizeof fd);
	return sendmsg(socket, &message.header, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int descriptor_receive(int socket)
{
	struct fd_message message = { 0 };
	const struct cmsghdr *control = fd_message_prepare(&message);
	int fd = -1;

	if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) < 0)
		return -1;
	if (control->cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(control), sizeof fd);
	else
		errno = ENOMSG;
	return fd;
}

int descriptors_arrange(const int *fds, int count)
{
	int copies[DESCRIPTORS_MAX];

	/* Copies come first, since a wanted number may be that of another source. */
	for (int i = 0; i < count; i++) {
		copies[i] = fds[i] < 0 ? -1 : fcntl(fds[i], F_DUPFD_CLOEXEC, count);
		if (fds[i] >= 0 && copies[i] < 0)
			return -1;
	}
	for (int i = 0; i < count; i++)
		if (copies[i] >= 0 && dup2(copies[i], i) < 0)
			return -1;
	return 0;
}
