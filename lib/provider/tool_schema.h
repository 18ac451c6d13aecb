/* Tools' schemas, which MCP servers write in many ways, in a form that every API accepts. */
#pragma once

#include "json/json.h"

/* A new schema that allows at least the arguments that `parameters` does. The tool itself still
 * checks them by the original. */
cJSON *tool_schema_portable(const cJSON *parameters);
/* A new list of each tool's name, description and portable parameters, for a request. It borrows
 * from the tools. */
cJSON *tool_schema_describe(const cJSON *tools);
