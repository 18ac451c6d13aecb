/* The tools of all servers, under names that every provider takes. */
#pragma once

#include "base/table.h"
#include "mcp/server.h"

#define TOOL_NAME_MAX 64

struct mcp_tool {
	char name[TOOL_NAME_MAX + 1];
	struct mcp_server *server;
	const cJSON *tool; /* the server's own entry */
};

/* Starts as { 0 }. */
struct mcp_tool_list {
	struct mcp_tool *tools;
	size_t count;
	struct table by_name;
};

/* Warns of each tool that it leaves out. */
void tool_list_build(struct mcp_tool_list *tool_list, struct mcp_server *servers, size_t count);
void tool_list_release(struct mcp_tool_list *tool_list);

const struct mcp_tool *tool_list_find(const struct mcp_tool_list *tool_list, const char *name);
/* Masked and cut, for the caller to free. NULL if the server has none, or offers no tool. */
char *tool_list_instructions(const struct mcp_tool_list *tool_list,
			     const struct mcp_server *server);
/* The `tools` of a tools event. */
cJSON *tool_list_describe(const struct mcp_tool_list *tool_list);
