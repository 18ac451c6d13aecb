/* The sandbox's side of the proxy (policy/proxy.h): how a confined process finds it. */
#pragma once

#include <netinet/in.h>

#include "sandbox/sandbox.h"

/* The variables that name certificate authorities, each by a file or by directories. */
#define CERTIFICATE_VARIABLES \
	"SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS" \
	" GIT_SSL_CAINFO GIT_SSL_CAPATH PIP_CERT CARGO_HTTP_CAINFO npm_config_cafile"

struct sandbox_port {
	struct in6_addr address; /* IPv4 is mapped into IPv6 */
	uint16_t port;
};

struct gateway {
	struct strings variables; /* a value that starts with a space is added to the old one */
	/* Where to listen in a network of the process's own. The first speaks HTTP. */
	struct sandbox_port *addresses;
	size_t address_count;
	bool is_required;  /* hosts are allowed, so a process without the proxy must not start */
	int proxy;	   /* a borrowed socket, if there are addresses */
	int refused_ports; /* a borrowed pipe for sockets.h, or -1 */
};

void gateway_release(struct gateway *gateway);

/* Returns a listening socket, or -1 with errno. A port of 0 is replaced by the one chosen. */
int gateway_listen(struct sandbox_port *at);

/*
 * In a supervisor, once its environment and namespaces are set up. `proxy` is its copy of the
 * gateway's socket. Over that it sends a new socket, and over the new one each listener. The proxy
 * serves them until the supervisor ends.
 */
int gateway_enter(const struct gateway *gateway, int proxy, bool has_own_network,
		  struct error *why);

/* Gives tools the user's CERTIFICATE_VARIABLES, and lets them read what those name. */
void gateway_plan_certificates(struct sandbox *sandbox);
