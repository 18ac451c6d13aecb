/* The `mcpServers` file, which schemas/mcp-config.json describes. */
#pragma once

#include "json/json.h"

#define SERVERS_MAX 100

enum transport_kind {
	TRANSPORT_STDIO,
	TRANSPORT_HTTP,
	TRANSPORT_SSE,
	TRANSPORT_HTTP_OR_SSE, /* a URL without a type */
};

struct server_config {
	char *name;
	enum transport_kind transport;
	int64_t start_ms;
	bool accepts_defaults; /* of the forms that it asks a user to fill in */

	struct strings argv, environment;
	char *dir;

	char *url;
	struct strings headers; /* as libcurl takes them */

	struct strings credentials;   /* kept out of everything that we write */
	struct strings header_values; /* kept out of errors */
};

/* Starts as { 0 }. */
struct mcp_config {
	struct server_config *servers;
	size_t count;
};

/* A server in a later file replaces one of the same name. No error quotes a value. */
int mcp_config_load(struct mcp_config *config, const struct strings *files, const char *workspace,
		    struct error *why);
void mcp_config_release(struct mcp_config *config);

/* Masks the server's credentials in what it said and, in an error, any header's value. */
void mcp_config_mask(struct buf *text, const struct server_config *server, bool is_error);
/* The start of something that the server said, masked, for a message. The caller frees it. */
char *mcp_config_quote(const struct server_config *server, const char *text);
