#include "policy/proxy.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "event/result.h"
#include "policy/address.h"
#include "policy/proxy_server.h"
#include "proc/environment.h"
#include "sandbox/broker.h"
#include "sandbox/listeners.h"

/* In a network of the sandbox's own the port is fixed, so that output which shows it is the same
 * in every run. It lies above the ports that the kernel hands out. */
enum { PRIVATE_PORT = 61080 };
enum { REFUSED_PORTS_MAX = 4096 }; /* more than a pipe holds */

/* With no host allowed, a retry cannot succeed, and some clients would wait for over a minute. */
static const char *const no_retries[] = { "PIP_RETRIES", "UV_HTTP_RETRIES", "CARGO_NET_RETRY",
					  "npm_config_fetch_retries", "pnpm_config_fetch_retries" };

static size_t allowed_count(const struct proxy *proxy)
{
	return proxy->allowed ? proxy->allowed->count : 0;
}

static bool has_password(const char *variable)
{
	return environment_is_listed(UPSTREAM_VARIABLES, variable) && strchr(variable, '@');
}

/* --network and --env pass our variables to every tool. What --env sets to another value stays. */
static void withhold_passwords(struct strings *environment)
{
	AUTO_STRINGS struct strings planned = *environment, ours = { 0 };

	*environment = (struct strings){ 0 };
	environment_inherit(&ours, UPSTREAM_VARIABLES);
	for (size_t i = 0; i < planned.count; i++)
		if (!has_password(planned.items[i]) || !strings_contain(&ours, planned.items[i]))
			strings_add(environment, planned.items[i]);
}

int proxy_plan(struct proxy *proxy, struct sandbox *sandbox, const struct sandbox_request *request,
	       struct error *why)
{
	*proxy = (struct proxy){ .sandbox = sandbox,
				 .allowed = request->allow_hosts,
				 .limited.refused_ports = -1,
				 .unlimited.refused_ports = -1 };
	for (size_t i = 0; i < allowed_count(proxy); i++) {
		const char *pattern = proxy->allowed->items[i];

		if (!text_equal(pattern, "*") && !url_host_pattern_is_valid(pattern))
			return error_set(why, FAULT_BAD_INVOCATION,
					 "--allow-host '%s': write one host, as in example.com, "
					 "'*.example.com', localhost:5432, 10.0.0.0/8 or '*'",
					 pattern);
	}
	if (allowed_count(proxy) > 0 && sandbox->network)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--allow-host cannot be enforced with %s; drop one of them",
				 sandbox->mode == SANDBOX_NONE ? "--sandbox none" : "--network");
	withhold_passwords(&sandbox->environment);
	gateway_plan_certificates(sandbox);
	return 0;
}

static struct sandbox_port loopback(const char *address, int port)
{
	struct url_host host;

	url_host_set(&host, address, port);
	return (struct sandbox_port){ host.address, (uint16_t)port };
}

static void add_address(struct gateway *gateway, struct sandbox_port at)
{
	for (size_t i = 0; i < gateway->address_count; i++)
		if (gateway->addresses[i].port == at.port &&
		    IN6_ARE_ADDR_EQUAL(&gateway->addresses[i].address, &at.address))
			return;
	*PUSH(gateway->addresses, gateway->address_count) = at;
}

/* Lists the proxy's own address, with no port yet, and then the loopback ports that rules name. */
static void list_addresses(struct proxy *proxy)
{
	struct gateway *gateway = &proxy->limited;

	add_address(gateway, loopback("127.0.0.1", 0));
	for (size_t i = 0; i < allowed_count(proxy); i++) {
		struct url_host host;

		if (!url_host_from_pattern(&host, proxy->allowed->items[i]) || !host.port)
			continue;
		if (text_equal(host.name, "localhost")) {
			add_address(gateway, loopback("127.0.0.1", host.port));
			add_address(gateway, loopback("::1", host.port));
		} else if (host.is_address && address_is_loopback(&host)) {
			add_address(gateway, loopback(host.name, host.port));
		}
	}
}

static uint16_t private_port(const struct gateway *gateway)
{
	uint16_t port = PRIVATE_PORT;

	for (size_t i = 0; i < gateway->address_count;)
		if (gateway->addresses[i++].port == port) {
			port++;
			i = 0;
		}
	return port;
}

/* The variables. */

/* Unless --env gives the variable a value of its own. */
static void offer(struct gateway *gateway, const struct sandbox *sandbox, const char *name,
		  const char *value)
{
	const char *planned = environment_get(&sandbox->environment, name);

	if (!planned || text_equal(planned, getenv(name)))
		environment_set(&gateway->variables, name, value);
}

/* Clients reach the sandbox's own servers and named ports directly. A rule for every port of a
 * loopback name can be served only by the proxy, so that name is left out. */
static char *direct_hosts(const struct proxy *proxy, bool *is_whole)
{
	static const char *const names[] = { "localhost", "127.0.0.1", "::1", "0.0.0.0" };
	struct buf list = { 0 };

	*is_whole = true;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct url_host host;
		bool is_allowed = false;

		url_host_set(&host, names[i], 0);
		for (size_t j = 0; j < allowed_count(proxy); j++)
			is_allowed |= url_host_matches(&host, proxy->allowed->items[j]);
		if (!is_allowed)
			buf_printf(&list, "%s%s", list.length ? "," : "", names[i]);
		*is_whole &= !is_allowed;
	}
	return buf_detach(&list);
}

static void set_limited_variables(struct proxy *proxy, unsigned port)
{
	struct gateway *gateway = &proxy->limited;
	const struct sandbox *sandbox = proxy->sandbox;
	bool bypasses_loopback;
	AUTO_FREE char *names = xstrdup(UPSTREAM_VARIABLES);
	AUTO_FREE char *url = xasprintf("http://127.0.0.1:%u", port);
	AUTO_FREE char *direct = direct_hosts(proxy, &bypasses_loopback);
	/* Java reads no such variable. JAVA_TOOL_OPTIONS would make every JVM print a line. */
	AUTO_FREE char *java =
		xasprintf(" -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%u"
			  " -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%u%s",
			  port, port, bypasses_loopback ? "" : " -Dhttp.nonProxyHosts=");

	for (char *rest = names, *name; (name = strsep(&rest, " "));)
		offer(gateway, sandbox, name, url);
	offer(gateway, sandbox, "no_proxy", direct);
	offer(gateway, sandbox, "NO_PROXY", direct);
	strings_addf(&gateway->variables, "GRADLE_OPTS=%s", java);
	strings_addf(&gateway->variables,
		     "MAVEN_OPTS=%s -Daether.connector.http.useSystemProperties=true", java);
	if (allowed_count(proxy) > 0)
		offer(gateway, sandbox, "NODE_USE_ENV_PROXY", "1");
	for (size_t i = 0; allowed_count(proxy) == 0 && i < COUNT_OF(no_retries); i++)
		offer(gateway, sandbox, no_retries[i], "0");
}

static bool upstream_has_password(void)
{
	for (char **variable = environ; *variable; variable++)
		if (has_password(*variable))
			return true;
	return false;
}

static void set_unlimited_variables(struct proxy *proxy, unsigned port)
{
	AUTO_STRINGS struct strings ours = { 0 };
	AUTO_FREE char *url = xasprintf("http://127.0.0.1:%u", port);

	environment_inherit(&ours, UPSTREAM_VARIABLES " " UPSTREAM_BYPASS_VARIABLES);
	for (size_t i = 0; i < ours.count; i++) {
		const char *variable = ours.items[i];
		AUTO_FREE char *name = xstrndup(variable, strcspn(variable, "="));

		offer(&proxy->unlimited, proxy->sandbox, name,
		      has_password(variable) ? url :
		      getenv(name)	     ?:
					       "");
	}
}

/* The process. */

static int open_pipe(int *reader, int *writer)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	*reader = ends[0];
	*writer = ends[1];
	return 0;
}

static int fork_server(struct proxy *proxy, int limited, int unlimited, unsigned unlimited_port)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_CLOSE int reader = -1, writer = -1, port_reader = -1, port_writer = -1;

	if (null < 0 || open_pipe(&reader, &writer) < 0 ||
	    open_pipe(&port_reader, &port_writer) < 0)
		return -1;
	const int fds[] = { null,
			    null,
			    STDERR_FILENO,
			    writer,
			    limited < 0 ? null : limited,
			    unlimited < 0 ? null : unlimited };
	pid_t pid = supervisor_fork(&proxy->process, 0, fds, COUNT_OF(fds));

	if (pid == 0)
		proxy_server_run(&(struct proxy_server){ .allowed = proxy->allowed,
							 .refusals = 3,
							 .limited = limited < 0 ? -1 : 4,
							 .unlimited = unlimited < 0 ? -1 : 5,
							 .unlimited_port = unlimited_port,
							 .lifeline = proxy->process.lifeline });
	if (pid < 0)
		return -1;
	proxy->refusals = TAKE_FD(reader);
	proxy->refused_ports = TAKE_FD(port_reader);
	proxy->limited.refused_ports = TAKE_FD(port_writer);
	return 0;
}

/* Without a network of their own, commands connect to the machine's loopback. */
static void open_ports(struct proxy *proxy)
{
	struct sandbox *sandbox = proxy->sandbox;

	for (size_t i = 0; i < proxy->limited.address_count; i++)
		*PUSH(sandbox->open_ports, sandbox->open_port_count) = proxy->limited.addresses[i];
	proxy->limited.address_count = 0;
}

static int start(struct proxy *proxy, struct error *why)
{
	struct gateway *gateway = &proxy->limited;
	bool is_shared = !proxy->sandbox->network && proxy->sandbox->tier == TIER_LANDLOCK;
	bool adds_password = upstream_has_password();
	struct sandbox_port own = loopback("127.0.0.1", 0), relay = own;
	AUTO_CLOSE int limited = is_shared ? gateway_listen(&own) : -1;
	AUTO_CLOSE int unlimited = adds_password ? gateway_listen(&relay) : -1;

	if ((is_shared && limited < 0) || (adds_password && unlimited < 0) ||
	    fork_server(proxy, limited, unlimited, relay.port) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot start the proxy");
	list_addresses(proxy);
	gateway->addresses[0].port = is_shared ? own.port : private_port(gateway);
	gateway->is_required = allowed_count(proxy) > 0;
	gateway->proxy = proxy->process.lifeline;
	set_limited_variables(proxy, gateway->addresses[0].port);
	set_unlimited_variables(proxy, relay.port);
	if (is_shared)
		open_ports(proxy);
	return 0;
}

/* In the Landlock tier, commands have sockets only through the broker. */
static bool commands_can_connect(const struct sandbox *sandbox)
{
	return sandbox->tier != TIER_LANDLOCK || broker_is_available();
}

int proxy_check_tier(const struct proxy *proxy, struct error *why)
{
	if (allowed_count(proxy) == 0 || commands_can_connect(proxy->sandbox))
		return 0;
	return error_set(why, FAULT_SANDBOX_UNAVAILABLE,
			 "--allow-host cannot work here, since commands can have no sockets; "
			 "see agent-tools --probe, or allow every host with --network");
}

int proxy_serve(struct proxy *proxy, struct sandbox_job *job, struct error *why)
{
	bool is_limited = !(job->rights & RIGHT_NETWORK);

	if (is_limited && !(job->rights & RIGHT_LOOPBACK))
		return 0;
	if (is_limited && !commands_can_connect(proxy->sandbox))
		return proxy_check_tier(proxy, why);
	job->gateway = is_limited ? &proxy->limited : &proxy->unlimited;
	if (proxy->process.pid)
		return 0;
	if (!is_limited && !upstream_has_password()) {
		set_unlimited_variables(proxy, 0);
		return 0;
	}
	/* A proxy that would only refuse is no reason to fail, as on a machine without loopback. */
	return start(proxy, why) < 0 && (!is_limited || allowed_count(proxy) > 0) ? -1 : 0;
}

static bool has_refusal(const cJSON *refusals, const cJSON *event)
{
	JSON_EACH(each, refusals)
		if (json_member_is(each, "allow_host", json_get_string(event, "allow_host")))
			return true;
	return false;
}

/* Where the machine has no service either, the flag would not help. */
static void add_refused_port(cJSON *refusals, const struct sandbox_port *at)
{
	char name[INET6_ADDRSTRLEN];
	struct url_host host;

	url_host_set(&host, inet_ntop(AF_INET6, &at->address, name, sizeof name), at->port);
	if (text_equal(host.name, "127.0.0.1") || text_equal(host.name, "::1"))
		url_host_set(&host, "localhost", at->port);
	AUTO_JSON cJSON *event = proxy_refusal_event(&host, &host);

	if (!has_refusal(refusals, event) && listeners_have_tcp(at->address, htons(at->port)))
		json_add(refusals, NULL, TAKE(event));
}

cJSON *proxy_take_refusals(struct proxy *proxy)
{
	cJSON *refusals = cJSON_CreateArray();
	AUTO_FREE char *records = xmalloc(PROXY_REFUSALS_SIZE + 1);
	ssize_t got = proxy->process.pid ? read(proxy->refusals, records, PROXY_REFUSALS_SIZE) : 0;
	struct error ignored;

	records[MAX(got, 0)] = '\0';
	for (char *rest = records, *line; (line = strsep(&rest, "\n")) && *line;)
		json_add(refusals, NULL, json_parse(line, strlen(line), JSON_STRICT, &ignored));
	struct sandbox_port ports[REFUSED_PORTS_MAX];

	got = proxy->process.pid ? read(proxy->refused_ports, ports, sizeof ports) : 0;
	for (ssize_t i = 0; i < got / (ssize_t)sizeof *ports; i++)
		add_refused_port(refusals, &ports[i]);
	return refusals;
}

char *proxy_explain(const cJSON *refusals)
{
	AUTO_STRINGS struct strings patterns = { 0 };
	struct buf text = { 0 };

	JSON_EACH(refusal, refusals) {
		size_t before = patterns.count;

		result_note_refused_host(&patterns, refusal);
		if (patterns.count > before && before < REFUSED_HOSTS_SHOWN)
			buf_printf(&text, "%s%s%s", before ? ", " : "refused to connect to ",
				   json_get_string_or(refusal, "host", ""),
				   json_get_bool(refusal, "private") ? " (a private address)" : "");
	}
	if (patterns.count == 0)
		return NULL;
	buf_puts(&text, "; the user can allow that with");
	result_append_host_flags(&text, &patterns);
	return text.data;
}

void proxy_dismiss(const struct proxy *proxy)
{
	supervisor_dismiss(&proxy->process);
}

void proxy_release(struct proxy *proxy)
{
	if (proxy->process.pid) {
		supervisor_stop(&proxy->process);
		close(proxy->refusals);
		close(proxy->refused_ports);
		close(proxy->limited.refused_ports);
	}
	gateway_release(&proxy->limited);
	gateway_release(&proxy->unlimited);
}
