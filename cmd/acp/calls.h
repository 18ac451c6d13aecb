/* How a tool call is shown: its title, kind, locations and content. */
#pragma once

#include "json/json.h"

/* The members that the protocol has for a tool_call or permission_request event, but its id. */
cJSON *call_describe(const cJSON *event, const char *workspace);
/* Whether a described call only looks at things. */
bool call_only_looks(const cJSON *call);

/* Adds what must be seen to approve it: the whole command, or the text that a write replaces.
 * That is read only if `may_read`, and only from a plain file inside the workspace. */
void call_add_details(cJSON *call, const char *workspace, bool may_read);
void call_add_location(cJSON *call, const char *path, const char *workspace);
/* Adds the `content` of its tool_result. A diff that was not applied is taken out. */
void call_add_outcome(cJSON *call, const cJSON *content, bool succeeded);
