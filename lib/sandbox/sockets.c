#include "sandbox/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "sandbox/gateway.h"
#include "sandbox/listeners.h"

enum { COPIES_MAX = 4096, SOCKET_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK };

union address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
	struct sockaddr_un local;
	char bytes[sizeof(struct sockaddr_storage) + 1]; /* so a path always ends in a NUL */
};

/* Our descriptor of a socket that is neither connected nor listening. It must go as soon as the
 * socket is either, or the process could no longer close it. */
struct copy {
	int fd;
	uint32_t inode;
	int family;
	bool is_bound;
	struct fd_link binder; /* where the process had it when it was bound */
};

struct sockets {
	const struct sandbox *sandbox;
	struct listeners listeners;
	int refused_ports;
	bool is_expiring;
	pthread_mutex_t lock; /* for the copies */
	size_t count, capacity;
	struct copy copies[COPIES_MAX]; /* from the oldest */
};

/* A call of bind or connect. */
struct request {
	struct sockets *sockets;
	struct caller caller;
	struct copy copy; /* taken out of the table; its fd is -1 if there was none */
	union address address;
	socklen_t length;
	int file; /* the Unix socket's file that the address has been made to name, or -1 */
};

int sockets_add_rules(scmp_filter_ctx filter)
{
	const uint32_t notify = SCMP_ACT_NOTIFY;

	return seccomp_rule_add(filter, notify, SCMP_SYS(socket), 0)	      ?:
		       seccomp_rule_add(filter, notify, SCMP_SYS(bind), 0)    ?:
		       seccomp_rule_add(filter, notify, SCMP_SYS(listen), 0)  ?:
		       seccomp_rule_add(filter, notify, SCMP_SYS(connect), 0) ?:
		       seccomp_rule_add(filter, notify, SCMP_SYS(sendto), 1,
					SCMP_A4(SCMP_CMP_NE, 0));
}

struct sockets *sockets_new(const struct sandbox *sandbox, int refused_ports)
{
	struct sockets *sockets = xcalloc(1, sizeof *sockets);
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	sockets->sandbox = sandbox;
	sockets->refused_ports = refused_ports;
	sockets->capacity = MIN(COPIES_MAX, files.rlim_max / 2 + 1);
	pthread_mutex_init(&sockets->lock, NULL);
	return sockets;
}

static int fail(int cause)
{
	errno = cause;
	return -1;
}

/* The caller holds the lock. */
static struct copy remove_copy(struct sockets *sockets, size_t index)
{
	struct copy *at = &sockets->copies[index], removed = *at;

	memmove(at, at + 1, (--sockets->count - index) * sizeof *at);
	return removed;
}

/* We are not told when a process closes a socket that it never used, so the oldest make room. */
static void keep_copy(struct sockets *sockets, struct copy *copy)
{
	pthread_mutex_lock(&sockets->lock);
	if (sockets->count == sockets->capacity)
		close(remove_copy(sockets, 0).fd);
	sockets->copies[sockets->count++] = *copy;
	pthread_mutex_unlock(&sockets->lock);
	copy->fd = -1;
}

static struct copy take_copy(struct sockets *sockets, uint32_t inode)
{
	struct copy taken = { .fd = -1 };

	pthread_mutex_lock(&sockets->lock);
	for (size_t i = sockets->count; taken.fd < 0 && i-- > 0;)
		if (sockets->copies[i].inode == inode)
			taken = remove_copy(sockets, i);
	pthread_mutex_unlock(&sockets->lock);
	return taken;
}

/* A bound copy holds its address, and programs find a free port by binding a socket and closing it.
 * This drops the copies that their binders have closed. */
static void release_addresses(struct sockets *sockets)
{
	pthread_mutex_lock(&sockets->lock);
	for (size_t i = sockets->count; i-- > 0;) {
		const struct copy *copy = &sockets->copies[i];
		struct stat status;

		if (copy->is_bound &&
		    (stat(copy->binder.path, &status) < 0 || status.st_ino != copy->inode))
			close(remove_copy(sockets, i).fd);
	}
	pthread_mutex_unlock(&sockets->lock);
}

/* Programs outside the sandbox may want those ports too. */
static _Noreturn void *release_regularly(void *sockets)
{
	for (;;) {
		sleep(1);
		release_addresses(sockets);
	}
}

static int start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	int cause = pthread_create(&thread, NULL, run, argument);

	return cause ? fail(cause) : pthread_detach(thread);
}

/* Whether Landlock itself refuses every connection that we would, so that connect may continue. */
static bool landlock_suffices(const struct sockets *sockets)
{
	return sockets->sandbox->landlock_abi >= ABI_UNIX_PATHS;
}

static bool is_internet(int family)
{
	return family == AF_INET || family == AF_INET6;
}

static int open_socket(int family, int type, int protocol)
{
	int kind = type & ~SOCKET_FLAGS, device = LOOPBACK_DEVICE;

	/* A datagram can be sent to any socket, without connect. */
	if (family == AF_UNIX)
		return kind == SOCK_STREAM || kind == SOCK_SEQPACKET ?
			       socket(family, type, protocol) :
			       fail(EAFNOSUPPORT);
	if (!(kind == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) &&
	    !(kind == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP)))
		return fail(EPROTONOSUPPORT);
	AUTO_CLOSE int fd = socket(family, type, protocol);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device, sizeof device) < 0)
		return -1;
	/* Programs list the interfaces by ioctl on a UDP socket. They get one that can never send:
	 * shutdown takes effect, although it reports that the socket is not connected. */
	if (kind == SOCK_DGRAM)
		shutdown(fd, SHUT_WR);
	return TAKE_FD(fd);
}

static int on_socket(struct sockets *sockets, const struct caller *caller)
{
	const __u64 *arguments = caller->call.data.args;
	int family = (int)arguments[0], type = (int)arguments[1];
	struct stat status;

	if (family == AF_NETLINK || (family == AF_UNIX && landlock_suffices(sockets)))
		return REPLY_CONTINUE;
	AUTO_CLOSE int fd = open_socket(family, type, (int)arguments[2]);

	if (fd < 0 || fstat(fd, &status) < 0 ||
	    caller_reply_fd(caller, fd, type & SOCK_CLOEXEC) < 0)
		return -1;
	if ((type & ~SOCKET_FLAGS) != SOCK_DGRAM)
		keep_copy(sockets, &(struct copy){ TAKE_FD(fd), (uint32_t)status.st_ino, family });
	return REPLY_SENT;
}

/* To bind a link-local address moves a socket to that address's device, where other hosts reach it.
 * Where Landlock cannot forbid bind, a process can do that in place of a call that we let continue.
 * So we look at the device, after a bind of our own has made any further one fail. */
static int listen_on_loopback(const struct copy *copy, int backlog)
{
	union address wildcard = { .ipv6 = { .sin6_family = AF_INET6 } };
	int device = LOOPBACK_DEVICE;

	if (copy->family == AF_INET6 &&
	    ((bind(copy->fd, &wildcard.any, sizeof wildcard.ipv6) < 0 && errno != EINVAL) ||
	     getsockopt(copy->fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device,
			&(socklen_t){ sizeof device }) < 0))
		return -1;
	return device == LOOPBACK_DEVICE ? listen(copy->fd, backlog) : fail(EACCES);
}

static int on_listen(struct sockets *sockets, const struct caller *caller)
{
	const __u64 *arguments = caller->call.data.args;
	uint32_t inode = caller_find_socket(caller, (int)arguments[0]);

	if (!inode || !caller_is_waiting(caller))
		return landlock_suffices(sockets) ? REPLY_CONTINUE : -1;
	struct copy copy = take_copy(sockets, inode);
	AUTO_CLOSE int fd = copy.fd;
	bool has_listened = !listeners_add(&sockets->listeners, inode);

	if (sockets->sandbox->landlock_abi >= ABI_TCP)
		return REPLY_CONTINUE;
	if (fd < 0)
		return has_listened ? 0 : fail(EOPNOTSUPP);
	return listen_on_loopback(&copy, (int)arguments[1]);
}

/* It is no guard. It only gives a clearer error than the EPIPE of a UDP socket. */
static int on_sendto(const struct caller *caller)
{
	sa_family_t family;

	if (caller_read(caller, caller->call.data.args[4], &family, sizeof family) == 0 &&
	    is_internet(family))
		return fail(ENETUNREACH);
	return REPLY_CONTINUE;
}

static struct in6_addr map_ipv4(in_addr_t address)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xFFFF), address } };
}

static struct in6_addr host_of(const union address *address)
{
	return address->any.sa_family == AF_INET ? map_ipv4(address->ipv4.sin_addr.s_addr) :
						   address->ipv6.sin6_addr;
}

/* To connect to the wildcard address is to connect to loopback. */
static void replace_wildcard(union address *address)
{
	struct in6_addr *ipv6 = &address->ipv6.sin6_addr;

	if (address->any.sa_family == AF_INET)
		address->ipv4.sin_addr.s_addr =
			address->ipv4.sin_addr.s_addr ?: htonl(INADDR_LOOPBACK);
	else if (IN6_IS_ADDR_UNSPECIFIED(ipv6))
		*ipv6 = in6addr_loopback;
	else if (IN6_IS_ADDR_V4MAPPED(ipv6) && !ipv6->s6_addr32[3])
		*ipv6 = map_ipv4(htonl(INADDR_LOOPBACK));
}

static bool is_loopback(struct in6_addr host)
{
	return IN6_IS_ADDR_LOOPBACK(&host) ||
	       (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

static bool is_foreign(const struct sockets *sockets, struct in6_addr host, in_port_t port)
{
	return port && listeners_find_tcp(&sockets->listeners, host, port) == LISTENER_FOREIGN;
}

static int bind_tcp(const struct request *request)
{
	union address address = request->address;
	bool takes_both_families = address.any.sa_family == AF_INET6 &&
				   IN6_IS_ADDR_UNSPECIFIED(&address.ipv6.sin6_addr);
	in_port_t port = address.ipv4.sin_port;

	replace_wildcard(&address);
	if (!is_loopback(host_of(&address)))
		return fail(EADDRNOTAVAIL);
	/* With SO_REUSEPORT, the socket could take the connections of another program's server. */
	if (is_foreign(request->sockets, host_of(&address), port) ||
	    (takes_both_families &&
	     is_foreign(request->sockets, map_ipv4(htonl(INADDR_LOOPBACK)), port)))
		return fail(EADDRINUSE);
	return bind(request->copy.fd, &request->address.any, request->length);
}

/* The bind of a Unix socket continues, since Landlock judges the file that it makes. */
static int on_bind(struct request *request)
{
	struct sockets *sockets = request->sockets;
	struct copy *copy = &request->copy;

	if (copy->fd < 0 && !is_internet(request->address.any.sa_family))
		return REPLY_CONTINUE;
	/* A UDP socket has no copy, and stays unbound. Gradle does not start if it is refused "any
	 * port", though it sends nothing unless another Gradle holds its lock. */
	if (copy->fd < 0)
		return request->address.ipv4.sin_port ? fail(ENETUNREACH) : 0;
	if (copy->family == AF_UNIX || request->address.ipv4.sin_port)
		release_addresses(sockets);
	if (!sockets->is_expiring)
		sockets->is_expiring = start_thread(release_regularly, sockets) == 0;
	copy->is_bound = true;
	copy->binder = caller_link(&request->caller, (int)request->caller.call.data.args[0]);
	return copy->family == AF_UNIX ? REPLY_CONTINUE : bind_tcp(request);
}

static bool is_open_port(const struct sandbox *sandbox, struct in6_addr host, in_port_t port)
{
	for (size_t i = 0; i < sandbox->open_port_count; i++)
		if (sandbox->open_ports[i].port == ntohs(port) &&
		    IN6_ARE_ADDR_EQUAL(&sandbox->open_ports[i].address, &host))
			return true;
	return false;
}

static void report_refusal(int refused_ports, struct in6_addr host, in_port_t port)
{
	struct sandbox_port refused;

	/* Its padding is sent too. */
	memset(&refused, 0, sizeof refused);
	refused.address = host;
	refused.port = ntohs(port);
	TEMP_FAILURE_RETRY(write(refused_ports, &refused, sizeof refused));
}

static int check_tcp_peer(struct request *request)
{
	const struct sockets *sockets = request->sockets;

	replace_wildcard(&request->address);
	struct in6_addr host = host_of(&request->address);
	in_port_t port = request->address.ipv4.sin_port;

	if (!is_loopback(host))
		return fail(ENETUNREACH);
	if (is_open_port(sockets->sandbox, host, port))
		return 0;
	enum listener_owner owner = listeners_find_tcp(&sockets->listeners, host, port);

	if (owner == LISTENER_FOREIGN)
		report_refusal(sockets->refused_ports, host, port);
	return owner == LISTENER_OURS ? 0 : fail(ECONNREFUSED);
}

/* A path is resolved once, and replaced by the link to what it led to. */
static int check_unix_peer(struct request *request)
{
	const struct listeners *ours = &request->sockets->listeners;
	char *path = request->address.local.sun_path;
	struct stat status;

	if (request->length <= sizeof(sa_family_t) || request->length > sizeof(struct sockaddr_un))
		return fail(EINVAL);
	if (!path[0])
		return listeners_find_name(ours, path, request->length - sizeof(sa_family_t)) ==
				       LISTENER_OURS ?
			       0 :
			       fail(ECONNREFUSED);
	request->file = caller_open(&request->caller, AT_FDCWD, path, 0);
	if (request->file < 0 || fstat(request->file, &status) < 0)
		return -1;
	enum listener_owner owner = listeners_find_file(ours, status.st_ino);

	if (owner != LISTENER_OURS)
		return fail(owner == LISTENER_FOREIGN ? EACCES : ECONNREFUSED);
	memcpy(path, caller_own_link(request->file).path, sizeof(struct fd_link));
	request->length = sizeof(struct sockaddr_un);
	return 0;
}

/* Replies only when our copy is back in the table or closed, as the caller's next call expects. */
static void finish(struct request *request, int reply)
{
	int cause = errno;

	if (request->copy.fd >= 0)
		keep_copy(request->sockets, &request->copy);
	close_fd(&request->file);
	errno = cause;
	caller_reply(&request->caller, reply);
	free(request);
}

/* It has a thread of its own, since connect waits while the listener's backlog is full. Making the
 * socket nonblocking would not do: the process shares that flag, and can clear it. */
static void *connect_copy(void *argument)
{
	struct request *request = argument;
	int status = connect(request->copy.fd, &request->address.any, request->length);

	if (status == 0 || errno == EINPROGRESS)
		close_fd(&request->copy.fd);
	finish(request, status);
	return NULL;
}

/* Whether the socket in the call's first argument has a protocol whose name starts so. */
static bool has_protocol(const struct caller *caller, const char *name)
{
	struct fd_link link = caller_link(caller, (int)caller->call.data.args[0]);
	char protocol[16] = "";

	getxattr(link.path, "system.sockprotoname", protocol, sizeof protocol - 1);
	return text_after(protocol, name);
}

/* Some programs call connect again, to learn how the first call went. */
static int refuse_without_copy(const struct request *request)
{
	const struct caller *caller = &request->caller;

	return fail(has_protocol(caller, "TCP") || has_protocol(caller, "UNIX") ? EISCONN :
										  ENETUNREACH);
}

static int on_connect(struct request *request)
{
	int family = request->address.any.sa_family;

	if (request->copy.fd < 0)
		return !is_internet(family) && landlock_suffices(request->sockets) ?
			       REPLY_CONTINUE :
			       refuse_without_copy(request);
	if ((family == AF_UNIX ? check_unix_peer(request) : check_tcp_peer(request)) < 0 ||
	    start_thread(connect_copy, request) < 0)
		return -1;
	return REPLY_SENT;
}

static int handle_request(struct request *request)
{
	const struct caller *caller = &request->caller;
	const __u64 *arguments = caller->call.data.args;
	uint32_t inode = caller_find_socket(caller, (int)arguments[0]);

	request->length = (socklen_t)arguments[2];
	if (request->length >= sizeof request->address.bytes)
		return fail(EINVAL);
	if (!inode || caller_read(caller, arguments[1], &request->address, request->length) < 0 ||
	    !caller_is_waiting(caller))
		return landlock_suffices(request->sockets) ? REPLY_CONTINUE : -1;
	request->copy = take_copy(request->sockets, inode);
	if (request->copy.fd >= 0 && request->copy.family != request->address.any.sa_family)
		return fail(EAFNOSUPPORT);
	return caller->call.data.nr == SCMP_SYS(bind) ? on_bind(request) : on_connect(request);
}

int sockets_handle(struct sockets *sockets, const struct caller *caller)
{
	int call = caller->call.data.nr;

	if (call == SCMP_SYS(socket))
		return on_socket(sockets, caller);
	if (call == SCMP_SYS(listen))
		return on_listen(sockets, caller);
	if (call == SCMP_SYS(sendto))
		return on_sendto(caller);
	if (call != SCMP_SYS(bind) && call != SCMP_SYS(connect))
		return REPLY_CONTINUE;
	struct request *request = xmalloc(sizeof *request);

	*request = (struct request){ sockets, *caller, .copy.fd = -1, .address.bytes = "",
				     .file = -1 };
	int reply = handle_request(request);

	if (reply != REPLY_SENT)
		finish(request, reply);
	return REPLY_SENT;
}

void sockets_note_refusal(const struct caller *caller, int refused_ports)
{
	const __u64 *arguments = caller->call.data.args;
	union address address = { .bytes = "" };

	if (caller_read(caller, arguments[1], &address,
			MIN((socklen_t)arguments[2], sizeof address.ipv6)) < 0 ||
	    !is_internet(address.any.sa_family))
		return;
	replace_wildcard(&address);
	struct in6_addr host = host_of(&address);
	in_port_t port = address.ipv4.sin_port;

	if (is_loopback(host) && has_protocol(caller, "TCP") && !listeners_have_tcp(host, port))
		report_refusal(refused_ports, host, port);
}
