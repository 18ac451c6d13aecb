/* The config of MCP servers, which schemas/mcp-config.json describes. */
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
	const char *workspace;
	bool is_literal;      /* nothing in its strings is expanded */
	struct error failure; /* its text is empty unless the entry is bad */
	enum transport_kind transport;
	int64_t start_ms;
	bool accepts_defaults; /* of the forms that it asks a user to fill in */
	bool has_enabled_tools;
	struct strings enabled_tools, disabled_tools; /* patterns for the server's own names */

	struct strings argv, environment;
	char *dir;

	char *url, *headers_helper;
	struct strings headers; /* as libcurl takes them */

	struct strings variables;     /* NAME=VALUE, for each setting that may hold a secret */
	struct strings credentials;   /* kept out of everything that we write */
	struct strings header_values; /* kept out of errors */
};

/* Starts as { 0 }. */
struct mcp_config {
	struct server_config *servers;
	size_t count;
};

/* A server in a later file replaces one of the same name. A bad entry fails the load, unless
 * `keeps_going`: then it is kept with its `failure`. No error quotes a value. The workspace must
 * outlive the config. */
int mcp_config_load(struct mcp_config *config, const struct strings *files, const char *workspace,
		    bool keeps_going, struct error *why);
void mcp_config_release(struct mcp_config *config);

/* The entries of one file, as an object by the servers' names. */
cJSON *mcp_config_read_entries(const char *path, const char *workspace, struct error *why);
/* Replaces any header of that name. The old value stays masked. */
int mcp_config_set_header(struct server_config *server, const char *name, const char *text,
			  bool is_credential, struct error *why);

/* Masks the server's credentials in what it said and, in an error, any header's value. */
void mcp_config_mask(struct buf *text, const struct server_config *server, bool is_error);
/* The start of something that the server said, masked, for a message. The caller frees it. */
char *mcp_config_quote(const struct server_config *server, const char *text);
