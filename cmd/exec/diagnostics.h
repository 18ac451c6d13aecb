/* --diagnostics-dir: an account of a run, bounded and with credentials masked, for a bug report or
 * a CI artifact. Once it is open, trouble in writing it is a warning, and never fails the run. */
#pragma once

#include "json/json.h"

struct diagnostics;

/* The directory is made if need be, and must be empty. Fails with FAULT_BAD_INVOCATION. */
struct diagnostics *diagnostics_open(const char *dir, struct error *why);

/* These do nothing with NULL. */
void diagnostics_add(struct diagnostics *diagnostics, const cJSON *event);
void diagnostics_finish(struct diagnostics *diagnostics, const cJSON *result);
void diagnostics_release(struct diagnostics **diagnostics);
