/* What the user can choose for a session: its mode, permission mode, model and effort. */
#pragma once

#include "acp/session.h"

session_handler choices_set_mode, choices_set_option;

/* Adds `modes` and `configOptions`. */
void choices_describe(const struct acp_session *session, cJSON *result);
void choices_send_mode(struct acp_session *session);
void choices_send_options(struct acp_session *session);
/* After a change of model: forgets a chosen effort that the new model lacks. */
void choices_reset_unsupported_effort(struct acp_session *session);
