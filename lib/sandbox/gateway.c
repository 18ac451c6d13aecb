#include "sandbox/gateway.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "proc/descriptor.h"
#include "proc/environment.h"
#include "sandbox/internal.h"

void gateway_release(struct gateway *gateway)
{
	strings_release(&gateway->variables);
	free(gateway->addresses);
	*gateway = (struct gateway){ 0 };
}

int gateway_listen(struct sandbox_port *at)
{
	struct sockaddr_in four = { AF_INET, htons(at->port), { at->address.s6_addr32[3] } };
	struct sockaddr_in6 six = { AF_INET6, htons(at->port), .sin6_addr = at->address };
	bool is_four = IN6_IS_ADDR_V4MAPPED(&at->address);
	struct sockaddr *address = is_four ? (struct sockaddr *)&four : (struct sockaddr *)&six;
	socklen_t size = is_four ? sizeof four : sizeof six;
	AUTO_CLOSE int fd =
		socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || bind(fd, address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, address, &size) < 0)
		return -1;
	at->port = ntohs(is_four ? four.sin_port : six.sin6_port);
	return TAKE_FD(fd);
}

static int send_listeners(const struct gateway *gateway, int proxy)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	AUTO_CLOSE int theirs = ends[1];

	if (descriptor_send(proxy, theirs) < 0)
		return -1;
	for (size_t i = 0; i < gateway->address_count; i++) {
		struct sandbox_port at = gateway->addresses[i];
		AUTO_CLOSE int listener = gateway_listen(&at);

		/* A machine may lack IPv6, and then has no service on ::1 either. */
		if (listener < 0 && !IN6_IS_ADDR_V4MAPPED(&at.address))
			continue;
		if (listener < 0 || descriptor_send(ends[0], listener) < 0)
			return -1;
	}
	return 0;
}

int gateway_enter(const struct gateway *gateway, int proxy, bool has_own_network, struct error *why)
{
	for (size_t i = 0; i < gateway->variables.count; i++) {
		const char *variable = gateway->variables.items[i];
		const char *value = strchr(variable, '=') + 1;
		AUTO_FREE char *name = xstrndup(variable, (size_t)(value - 1 - variable));
		AUTO_FREE char *whole =
			xasprintf("%s%s", *value == ' ' ? getenv(name) ?: "" : "", value);

		setenv(name, whole + (*whole == ' '), true);
	}
	if (gateway->address_count == 0)
		return 0;
	if (!has_own_network && gateway->is_required)
		return error_set(why, FAULT_SANDBOX_UNAVAILABLE,
				 "--allow-host needs a network namespace, which this machine "
				 "forbids; set AGENT_SANDBOX_TIER=landlock");
	if (has_own_network && send_listeners(gateway, proxy) < 0 && gateway->is_required)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot listen for --allow-host");
	return 0;
}

/* A variable that names "/" or the home directory must not open all that it holds. */
static void grant_certificates(struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);

	if (real && !path_is_within(sandbox->home ?: "/", real) &&
	    !sandbox_is_link_out(sandbox, path, real) && !sandbox_hides(sandbox, path) &&
	    !sandbox_rules_cover(sandbox, real, PATH_RULE_SECRET, PATH_RULE_SECRET))
		sandbox_add_rule(sandbox, path, PATH_RULE_SYSTEM);
}

/* The paths are made absolute, since tools run in another directory than we do. */
static void plan_variable(struct sandbox *sandbox, const char *name, const char *value)
{
	AUTO_FREE char *list = xstrdup(value), *dir = getcwd(NULL, 0);
	AUTO_BUF struct buf paths = { 0 };

	for (char *rest = list, *given; (given = strsep(&rest, ":"));) {
		AUTO_FREE char *path = *given ? path_join(dir ?: "/", given) : NULL;

		if (!path)
			continue;
		grant_certificates(sandbox, path);
		buf_printf(&paths, "%s%s", paths.length ? ":" : "", path);
	}
	environment_set(&sandbox->environment, name, buf_text(&paths));
}

void gateway_plan_certificates(struct sandbox *sandbox)
{
	AUTO_FREE char *names = xstrdup(CERTIFICATE_VARIABLES);

	for (char *rest = names, *name; (name = strsep(&rest, " "));) {
		const char *planned = environment_get(&sandbox->environment, name);
		const char *ours = getenv(name);

		/* What --env sets to a value of its own is left as it was typed. */
		if (planned && !text_equal(planned, ours)) {
			if (planned[0] == '/')
				grant_certificates(sandbox, planned);
		} else if (ours) {
			plan_variable(sandbox, name, ours);
		}
	}
}
