/* The input of a tool server. */
#pragma once

#include <poll.h>

#include "event/filter.h"

/* Calls that have been read and not yet answered. Each is a copy of its event. */
struct inbox {
	struct filter *filter; /* holds a result that nothing has followed */
	cJSON *calls;	       /* the first is the one that runs */
	size_t count;
	bool closed, failed;
	struct error failure; /* held back until the calls before it are answered */
};

/* What to poll for more input; its fd is -1 when none is wanted. */
struct pollfd inbox_poll_fd(const struct inbox *inbox);
/* Takes the events that have arrived, after one read if `readable`. */
void inbox_take(struct inbox *inbox, bool readable);
bool inbox_first_is_cancelled(const struct inbox *inbox);
void inbox_drop_first(struct inbox *inbox);
