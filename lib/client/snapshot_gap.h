/* What a run says when snapshot_client_start can make no snapshot. */
#pragma once

#include "json/json.h"

/* Warns on stderr, and returns a `snapshot` event with the gap, for the caller to write and free.
 */
cJSON *snapshot_gap_report(const struct error *failure);
