/* The tools of all servers, under names that every provider takes. */
#pragma once

#include "mcp/server.h"

#define TOOL_NAME_MAX 64

struct listing {
	char name[TOOL_NAME_MAX + 1];
	struct server *server;
	const cJSON *tool; /* the server's own entry */
};

/* Starts as { 0 }. */
struct directory {
	struct listing *listings;
	size_t count;
	void *by_name; /* for tsearch */
};

/* Warns of each tool that it leaves out. */
void directory_build(struct directory *directory, struct server *servers, size_t count);
void directory_release(struct directory *directory);

const struct listing *directory_find(const struct directory *directory, const char *name);
/* The `tools` of a tools event. */
cJSON *directory_describe(const struct directory *directory);
