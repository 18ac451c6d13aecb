/* What a tool server's `tools` event says that matters to the policy. */
#pragma once

#include "policy/policy.h"

enum subject_kind { SUBJECT_NONE, SUBJECT_PATH, SUBJECT_COMMAND, SUBJECT_URL };

/* A kind that is not known counts as none, so that no pattern is misread. */
enum subject_kind subject_kind_of(const cJSON *tool);
bool subject_is_written(const cJSON *tool);
bool server_confines(const struct policy_server *server);
/* Whether its paths may be those of another machine. */
bool server_is_remote(const struct policy_server *server);
