/* Keeps a check in the workspace from trusting what the model says that a build has made. */
#pragma once

#include "prove/plan.h"

/* In the workspace itself, removes the work's caches and makes its products look old. It leaves
 * alone those that have not changed since `trusted_ns`, in Unix time. No link is followed. */
int products_outdate(const struct plan *plan, int64_t trusted_ns, struct error *why);
