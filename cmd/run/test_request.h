/* Without --check, a model that answers with untested edits is asked, once a turn, to test them. */
#pragma once

#include "run/run.h"

/* After an answer: returns 1 if it has asked, 0 if there is no call for that, or -1. */
int test_request_make(struct run *run, struct error *why);
