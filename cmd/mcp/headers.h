/* Over HTTP, the stateless revision repeats parts of a request in headers, for proxies to see. */
#pragma once

#include "json/json.h"

/* Whether the text may be the name of an HTTP header. */
bool headers_name_is_valid(const char *text);
/* Mcp-Method, and for a call Mcp-Name. */
void headers_add_standard(struct strings *headers, const cJSON *message);
/* Fails if a tool's schema misuses `x-mcp-header`. Such a tool must not be offered. */
int headers_check_schema(const cJSON *schema, struct error *why);
/* Mcp-Param-* for the arguments that a checked schema marks. */
void headers_add_arguments(struct strings *headers, const cJSON *schema, const cJSON *arguments);
