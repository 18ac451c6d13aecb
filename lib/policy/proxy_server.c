#include "policy/proxy_server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "event/event.h"
#include "http/libcurl.h"
#include "http/tunnel.h"
#include "policy/address.h"
#include "policy/proxy_request.h"
#include "policy/upstream.h"
#include "proc/descriptor.h"
#include "proc/supervisor.h"
#include "sandbox/listeners.h"

enum { CONNECTIONS_MAX = 1024, RETRY_MS = 50 };

/* The process does nothing else, and never frees this. */
static struct {
	struct proxy_server given;
	cJSON *rules; /* as address_check takes them */
	bool allows_any;
	sem_t free_slots;
	pthread_mutex_t lock;	 /* for what follows, and for loading libcurl */
	struct strings reported; /* the refusals that the owner has not read yet */
} server = { .lock = PTHREAD_MUTEX_INITIALIZER };

enum listener_kind {
	LISTENER_PRIVATE,   /* speaks HTTP in a sandbox's own network */
	LISTENER_SHARED,    /* speaks HTTP on the machine's loopback */
	LISTENER_UNLIMITED, /* the same, without rules */
	LISTENER_PORT,	    /* stands for the same port of the machine's loopback */
};

struct connection {
	int client;
	enum listener_kind kind;
	struct proxy_request request;
	struct address_verdict verdict;
};

static void read_rules(void)
{
	const struct strings *allowed = server.given.allowed;
	AUTO_FREE char *unlimited = xasprintf("127.0.0.1:%u", server.given.unlimited_port);

	server.rules = cJSON_CreateObject();
	cJSON *named = json_add_array(server.rules, "named");

	for (size_t i = 0; allowed && i < allowed->count; i++) {
		server.allows_any |= text_equal(allowed->items[i], "*");
		json_add_string(named, NULL, allowed->items[i]);
	}
	/* A rule for all of loopback must not lead to our own listener that has no rules. */
	if (server.given.unlimited >= 0)
		json_add_string(json_add_array(server.rules, "deny"), NULL, unlimited);
}

static bool is_named(const struct url_host *host)
{
	return url_host_find(host, json_get(server.rules, "named"));
}

/* Refusals. */

/* A client that retries would fill the pipe, so each line waits there only once. */
static void report(const char *line)
{
	int waiting = 0;

	pthread_mutex_lock(&server.lock);
	ioctl(server.given.refusals, FIONREAD, &waiting);
	if (waiting == 0)
		strings_release(&server.reported);
	if (!strings_contain(&server.reported, line) &&
	    (size_t)waiting + strlen(line) <= PROXY_REFUSALS_SIZE &&
	    write(server.given.refusals, line, strlen(line)) > 0)
		strings_add(&server.reported, line);
	pthread_mutex_unlock(&server.lock);
}

static void reply(const struct connection *connection, const char *status, const char *text)
{
	AUTO_FREE char *message = xasprintf("HTTP/1.1 %s\r\nContent-Type: text/plain\r\n"
					    "Content-Length: %zu\r\nConnection: close\r\n\r\n%s\n",
					    status, strlen(text) + 1, text);

	if (connection->kind != LISTENER_PORT)
		send(connection->client, message, strlen(message), MSG_NOSIGNAL);
}

cJSON *proxy_refusal_event(const struct url_host *host, const struct url_host *unnamed)
{
	/* The rule should open no more than is needed, and no_proxy bypasses a bare loopback. */
	bool needs_port = (host->port != 80 && host->port != 443) || address_is_loopback(unnamed);
	AUTO_FREE char *pattern = needs_port ? url_host_authority(unnamed) : xstrdup(unnamed->name);
	cJSON *event = event_new("host_refused");

	json_add_string(event, "host", host->name);
	json_add_integer(event, "port", host->port);
	if (unnamed != host)
		json_add_bool(event, "private", true);
	json_add_string(event, "allow_host", pattern);
	return event;
}

static void refuse(const struct connection *connection, const struct url_host *unnamed)
{
	const struct url_host *host = &connection->request.host;
	AUTO_JSON cJSON *event = proxy_refusal_event(host, unnamed);
	AUTO_BUF struct buf line = { 0 }, text = { 0 };

	json_write(&line, event);
	buf_putc(&line, '\n');
	report(line.data);
	buf_printf(&text, "The sandbox refused %s; the user can allow it with --allow-host ",
		   host->name);
	text_append_shell_word(&text, json_get_string(event, "allow_host"));
	reply(connection, "403 Forbidden by the sandbox", text.data);
}

/* One connection. */

/* With a rule for localhost, a service on either of its addresses is reached from both. */
static bool read_local_port(struct connection *connection)
{
	struct url_host *host = &connection->request.host, localhost;
	union {
		struct sockaddr any;
		struct sockaddr_in6 six; /* the port is where IPv4 has it */
	} at = { .six = { 0 } };

	if (getsockname(connection->client, &at.any, &(socklen_t){ sizeof at }) < 0 ||
	    !url_host_from_socket(host, &at.any, ntohs(at.six.sin6_port)))
		return false;
	url_host_set(&localhost, "localhost", host->port);
	if (!is_named(host))
		*host = localhost;
	connection->request.body_length = TUNNEL_UNLIMITED;
	return true;
}

static bool may_connect(void *verdict, const char *address)
{
	return address_judge(verdict, address);
}

static int load_libcurl(struct error *why)
{
	pthread_mutex_lock(&server.lock);
	int status = libcurl_load(why);

	pthread_mutex_unlock(&server.lock);
	return status;
}

static struct tunnel *dial(struct connection *connection, struct error *why)
{
	const struct proxy_request *request = &connection->request;
	const struct url_host *host = &request->host;
	bool is_limited = connection->kind != LISTENER_UNLIMITED;
	AUTO_FREE char *authority = url_host_authority(host);

	/* Loading changes the environment, so it comes before anything reads that. */
	if (load_libcurl(why) < 0)
		return NULL;
	struct tunnel_request to = {
		.authority = authority,
		.proxy = upstream_for(host, request->method || host->port == 80),
		/* Only a length lets us keep a second request from the user's proxy. */
		.is_request = request->method && request->body_length != TUNNEL_UNLIMITED,
		.may_connect = is_limited ? may_connect : NULL,
		.context = &connection->verdict,
	};

	connection->verdict = (struct address_verdict){ .host = host, .rules = server.rules };
	if (to.proxy && is_limited && !is_named(host) && !address_judge_all(&connection->verdict)) {
		error_set(why, FAULT_CONNECTION_FAILED, "its address is not allowed");
		return NULL;
	}
	return tunnel_open(&to, why);
}

static void forward(struct connection *connection)
{
	static const char established[] = "HTTP/1.1 200 Connection established\r\n\r\n";
	static const char proceed[] = "HTTP/1.1 100 Continue\r\n\r\n";
	const struct proxy_request *request = &connection->request;
	struct error why;
	AUTO(tunnel_close) struct tunnel *tunnel = dial(connection, &why);
	AUTO_BUF struct buf first = { 0 };

	if (!tunnel && address_refusal(&connection->verdict) == ADDRESS_PRIVATE) {
		refuse(connection, &connection->verdict.refused);
	} else if (!tunnel) {
		/* Few clients show the body of a failed CONNECT. */
		AUTO_FREE char *status = xasprintf("502 %s", why.text);

		reply(connection, status, why.text);
	}
	if (!tunnel)
		return;
	if (!request->method && connection->kind != LISTENER_PORT)
		send(connection->client, established, strlen(established), MSG_NOSIGNAL);
	if (request->expects_continue)
		send(connection->client, proceed, strlen(proceed), MSG_NOSIGNAL);
	uint64_t left = proxy_request_write(&first, request, tunnel_proxy_headers(tunnel));

	tunnel_relay(tunnel, connection->client, &first, left,
		     request->method ? "Connection: close\r\nProxy-Connection: close\r\n" : NULL);
}

static bool read_request(struct connection *connection)
{
	AUTO_BUF struct buf bytes = { 0 };
	struct error why;
	int status = 0;

	while (status == 0) {
		ssize_t got = recv(connection->client, buf_reserve(&bytes, 16 * KIB), 16 * KIB, 0);

		if (got <= 0)
			return false;
		buf_advance(&bytes, (size_t)got);
		status = proxy_request_parse(&connection->request, &bytes, &why);
	}
	if (status < 0)
		reply(connection, "400 Bad Request", why.text);
	return status > 0;
}

/* Closing with unread bytes would reset the connection, and the client could lose our reply. */
static void hang_up(int client)
{
	const struct timeval patience = { .tv_sec = 2 };
	char dropped[16 * KIB];

	shutdown(client, SHUT_WR);
	setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
	while (recv(client, dropped, sizeof dropped, 0) > 0)
		;
	close(client);
}

static void *serve_connection(void *context)
{
	AUTO_FREE struct connection *connection = context;
	const struct url_host *host = &connection->request.host;
	enum listener_kind kind = connection->kind;

	/* The name is judged before any look-up, which could itself carry data out. */
	if (kind == LISTENER_PORT ? read_local_port(connection) : read_request(connection)) {
		if (kind == LISTENER_UNLIMITED || server.allows_any || is_named(host))
			forward(connection);
		else
			refuse(connection, host);
	}
	hang_up(connection->client);
	proxy_request_release(&connection->request);
	sem_post(&server.free_slots);
	return NULL;
}

/* Listeners. */

static bool start_thread(void *(*run)(void *), void *context)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, run, context) == 0 && pthread_detach(thread) == 0;
}

static void accept_client(int listener, enum listener_kind kind)
{
	bool is_shared = kind == LISTENER_SHARED || kind == LISTENER_UNLIMITED;
	AUTO_CLOSE int client = accept4(listener, NULL, NULL, 0);

	/* With no descriptor to spare, the listener stays readable. */
	if (client < 0 && errno != EAGAIN)
		poll(NULL, 0, RETRY_MS);
	/* Other users can connect to the machine's loopback too. */
	if (client < 0 || (is_shared && !listeners_peer_is_user(client, geteuid())) ||
	    sem_trywait(&server.free_slots) < 0)
		return;
	struct connection *connection = xcalloc(1, sizeof *connection);

	*connection = (struct connection){ .client = client, .kind = kind };
	if (start_thread(serve_connection, connection)) {
		client = -1;
		return;
	}
	free(connection);
	sem_post(&server.free_slots);
}

/* Serves the listeners that one supervisor sends, until it ends. Takes over an array that holds
 * its socket. */
static void *serve_sandbox(void *context)
{
	AUTO_FREE struct pollfd *fds = context;
	size_t count = 1;

	while (poll(fds, count, -1) >= 0 || errno == EINTR) {
		for (size_t i = 1; i < count; i++)
			if (fds[i].revents)
				accept_client(fds[i].fd, i == 1 ? LISTENER_PRIVATE : LISTENER_PORT);
		if (!fds[0].revents)
			continue;
		int listener = descriptor_receive(fds[0].fd);

		if (listener < 0)
			break;
		*PUSH(fds, count) = (struct pollfd){ listener, POLLIN };
	}
	for (size_t i = 0; i < count; i++)
		close(fds[i].fd);
	return NULL;
}

/* Returns false once the lifeline has ended. */
static bool adopt_sandbox(int lifeline)
{
	int socket = descriptor_receive(lifeline);
	struct pollfd *fds = NULL;
	size_t count = 0;

	if (socket < 0)
		return false;
	*PUSH(fds, count) = (struct pollfd){ socket, POLLIN };
	if (!start_thread(serve_sandbox, fds)) {
		close(socket);
		free(fds);
	}
	return true;
}

_Noreturn void proxy_server_run(const struct proxy_server *given)
{
	enum { LIFELINE, SHARED, UNLIMITED };
	struct pollfd fds[] = { [LIFELINE] = { given->lifeline, POLLIN },
				[SHARED] = { given->limited, POLLIN },
				[UNLIMITED] = { given->unlimited, POLLIN } };
	const struct supervisor_report ended = { SUPERVISED_ENDED };
	struct rlimit files;

	prctl(PR_SET_NAME, "agent-proxy");
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	server.given = *given;
	sem_init(&server.free_slots, false, CONNECTIONS_MAX);
	read_rules();
	while (poll(fds, COUNT_OF(fds), -1) >= 0 || errno == EINTR) {
		if (fds[LIFELINE].revents && !adopt_sandbox(given->lifeline))
			break;
		if (fds[SHARED].revents)
			accept_client(given->limited, LISTENER_SHARED);
		if (fds[UNLIMITED].revents)
			accept_client(given->unlimited, LISTENER_UNLIMITED);
	}
	send(given->lifeline, &ended, sizeof ended, MSG_NOSIGNAL);
	_exit(EXIT_DONE);
}
