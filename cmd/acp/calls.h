/* How a tool call is shown: its title, kind, locations and content. */
#pragma once

#include "json/json.h"

/* The protocol's fields for a tool_call or permission_request event, except the id. */
cJSON *call_describe(const cJSON *event, const char *workspace);
/* Whether a described call only reads or searches. */
bool call_is_read_only(const cJSON *call);

/* Adds what must be seen to approve it: the whole command, or the text that a write replaces.
 * The old text is read only if `may_read`, and only from a plain file inside the workspace. */
void call_add_details(cJSON *call, const char *workspace, bool may_read);
void call_add_location(cJSON *call, const char *path, const char *workspace);
/* Adds the `content` of its tool_result. A diff that was not applied is taken out. */
void call_add_outcome(cJSON *call, const cJSON *content, bool succeeded);
