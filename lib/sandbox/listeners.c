#include "sandbox/listeners.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "base/alloc.h"

/* The kernel makes no message larger than this. */
enum { REPLY_MAX = 32768 };

static const void *key_of(uint32_t inode)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the table only compares it */
	return (const void *)(uintptr_t)inode;
}

bool listeners_add(struct listeners *ours, uint32_t inode)
{
	bool is_new = !table_get_at(&ours->inodes, key_of(inode));

	table_put_at(&ours->inodes, key_of(inode), ours);
	return is_new;
}

static enum listener_owner owner_of(const struct listeners *ours, uint32_t inode)
{
	return table_get_at(&ours->inodes, key_of(inode)) ? LISTENER_OURS : LISTENER_FOREIGN;
}

/* Returns the socket from which to read the reply, or -1. */
static int ask(void *request, size_t size, uint16_t flags)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
	struct nlmsghdr header = { .nlmsg_len = (uint32_t)(sizeof header + size),
				   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
				   .nlmsg_flags = NLM_F_REQUEST | flags };
	struct iovec parts[] = { { &header, sizeof header }, { request, size } };

	return fd < 0 || writev(fd, parts, COUNT_OF(parts)) < 0 ? -1 : TAKE_FD(fd);
}

/* The kernel looks this up as it does for a packet that arrives on the device. Zeroed if none. */
static struct inet_diag_msg find_tcp(uint8_t family, struct inet_diag_sockid id)
{
	struct inet_diag_req_v2 request = { family, IPPROTO_TCP, .id = id };
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg socket;
	} reply;

	request.id.idiag_cookie[0] = request.id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
	AUTO_CLOSE int fd = ask(&request, sizeof request, 0);

	if (fd < 0 || recv(fd, &reply, sizeof reply, 0) != sizeof reply ||
	    reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return (struct inet_diag_msg){ 0 };
	return reply.socket;
}

static uint32_t find_tcp_inode(struct in6_addr address, in_port_t port, uint32_t device)
{
	bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
	struct inet_diag_sockid id = { .idiag_sport = port, .idiag_if = device };

	memcpy(id.idiag_src, &address.s6_addr[is_ipv4 ? 12 : 0], is_ipv4 ? 4 : 16);
	return find_tcp(is_ipv4 ? AF_INET : AF_INET6, id).idiag_inode;
}

bool listeners_peer_is_user(int connection, uid_t user)
{
	struct sockaddr_in ours = { 0 }, theirs = { 0 };

	if (getsockname(connection, (struct sockaddr *)&ours, &(socklen_t){ sizeof ours }) < 0 ||
	    getpeername(connection, (struct sockaddr *)&theirs, &(socklen_t){ sizeof theirs }) < 0)
		return false;
	struct inet_diag_sockid id = { theirs.sin_port,
				       ours.sin_port,
				       { theirs.sin_addr.s_addr },
				       { ours.sin_addr.s_addr },
				       LOOPBACK_DEVICE };
	struct inet_diag_msg peer = find_tcp(AF_INET, id);

	/* A socket that has been closed has no inode, and counts as root's. */
	return peer.idiag_state != TCP_LISTEN && peer.idiag_inode != 0 && peer.idiag_uid == user;
}

enum listener_owner listeners_find_tcp(const struct listeners *ours, struct in6_addr address,
				       in_port_t port)
{
	/* With SO_REUSEPORT, a socket of ours can hide another program's, which would get the
	 * connection if ours were closed meanwhile. A lookup without a device skips ours. */
	if (find_tcp_inode(address, port, 0))
		return LISTENER_FOREIGN;
	uint32_t inode = find_tcp_inode(address, port, LOOPBACK_DEVICE);

	return inode ? owner_of(ours, inode) : LISTENER_NONE;
}

bool listeners_have_tcp(struct in6_addr address, in_port_t port)
{
	return find_tcp_inode(address, port, LOOPBACK_DEVICE) != 0;
}

/* What tells a Unix socket's address: the start of one of its attributes. */
struct unix_address {
	uint32_t show; /* the flag that asks for the attribute */
	uint16_t attribute;
	size_t size;
	const void *start;
	size_t length;
};

static bool has_address(const struct nlmsghdr *message, const struct unix_address *address)
{
	const struct rtattr *first =
		(const void *)((const struct unix_diag_msg *)NLMSG_DATA(message) + 1);
	long left = (long)NLMSG_PAYLOAD(message, sizeof(struct unix_diag_msg));

	for (const struct rtattr *at = first; RTA_OK(at, left); at = RTA_NEXT(at, left))
		if (at->rta_type == address->attribute && RTA_PAYLOAD(at) == address->size)
			return memcmp(RTA_DATA(at), address->start, address->length) == 0;
	return false;
}

static enum listener_owner find_unix(const struct listeners *ours,
				     const struct unix_address *address)
{
	struct unix_diag_req request = { .sdiag_family = AF_UNIX,
					 .udiag_states = 1U << TCP_LISTEN,
					 .udiag_show = address->show };
	AUTO_CLOSE int fd = ask(&request, sizeof request, NLM_F_DUMP);
	alignas(struct nlmsghdr) char reply[REPLY_MAX];
	enum listener_owner owner = LISTENER_NONE;

	for (long left; (left = recv(fd, reply, sizeof reply, 0)) > 0;) {
		for (const struct nlmsghdr *at = (const void *)reply; NLMSG_OK(at, left);
		     at = NLMSG_NEXT(at, left)) {
			const struct unix_diag_msg *socket = NLMSG_DATA(at);

			if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return at->nlmsg_type == NLMSG_DONE ? owner : LISTENER_NONE;
			if (owner != LISTENER_FOREIGN && has_address(at, address))
				owner = owner_of(ours, socket->udiag_ino);
		}
	}
	return LISTENER_NONE;
}

/* The device is not compared, since on overlayfs and btrfs stat gives another. So if several files
 * have this inode, all their sockets must be ours. */
enum listener_owner listeners_find_file(const struct listeners *ours, ino_t inode)
{
	uint32_t low = (uint32_t)inode;

	return find_unix(ours,
			 &(struct unix_address){ UDIAG_SHOW_VFS, UNIX_DIAG_VFS,
						 sizeof(struct unix_diag_vfs), &low, sizeof low });
}

enum listener_owner listeners_find_name(const struct listeners *ours, const char *name,
					size_t length)
{
	return find_unix(ours, &(struct unix_address){ UDIAG_SHOW_NAME, UNIX_DIAG_NAME, length,
						       name, length });
}
