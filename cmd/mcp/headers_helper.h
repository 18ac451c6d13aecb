/* A server's `headersHelper`: a shell command that prints headers, such as a short-lived token. */
#pragma once

#include "mcp/config.h"

/* Runs the command, waits for it, and puts what it prints in server->headers. Fails with
 * FAULT_AUTH_FAILED, unless it is interrupted. */
int headers_helper_run(struct server_config *server, struct error *why);
