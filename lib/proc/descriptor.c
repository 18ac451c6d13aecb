#include "proc/descriptor.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>

/* A descriptor cannot travel alone, so it goes with one byte. */
struct parcel {
	char byte;
	struct iovec data;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

static struct cmsghdr *parcel_prepare(struct parcel *parcel)
{
	parcel->data = (struct iovec){ &parcel->byte, 1 };
	parcel->message = (struct msghdr){ .msg_iov = &parcel->data,
					   .msg_iovlen = 1,
					   .msg_control = parcel->control,
					   .msg_controllen = sizeof parcel->control };
	return (struct cmsghdr *)parcel->control;
}

int descriptor_send(int socket, int fd)
{
	struct parcel parcel = { 0 };
	struct cmsghdr *header = parcel_prepare(&parcel);

	*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof fd),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof fd);
	return sendmsg(socket, &parcel.message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int descriptor_receive(int socket)
{
	struct parcel parcel = { 0 };
	const struct cmsghdr *header = parcel_prepare(&parcel);
	int fd = -1;

	if (recvmsg(socket, &parcel.message, MSG_CMSG_CLOEXEC) < 0)
		return -1;
	if (header->cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(header), sizeof fd);
	else
		errno = ENOMSG;
	return fd;
}
