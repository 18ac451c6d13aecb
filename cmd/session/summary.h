/* What a listing says about a session. It reads the start and the end of the file, not the rest. */
#pragma once

#include "store/session_dir.h"

/* An object as in schemas/session-summary.json; NULL if the file is gone. */
cJSON *session_summarise(const struct store_entry *entry);
/* The result that the file ends in, or NULL. */
cJSON *session_last_result(int fd);
