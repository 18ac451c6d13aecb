/* What a turn changed, as the fields of its result. client/snapshot_client.h lists them. */
#pragma once

#include "session/checkout.h"

/* Adds the fields for the checkout's record, whose end must be known. */
int report_turn(struct checkout *checkout, cJSON *fields, struct error *why);
/* A path as events have it. The caller frees it. */
cJSON *report_path(const struct record *record, const char *path);
