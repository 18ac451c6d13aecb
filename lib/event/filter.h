/*
 * What every program that writes a stream has in common: forwarding its input, holding a result
 * back until the input ends, and ending in a result that tells the truth.
 *
 *	AUTO_FILTER struct filter filter = filter_open();
 *	while ((got = filter_next(&filter, &why)) > 0)
 *		use(&filter.input.current);
 *	if (got < 0)
 *		return filter_fail(&filter, &why);
 *	if (filter_input_failed(&filter))
 *		return filter_pass_result(&filter);
 */
#pragma once

#include "event/event.h"
#include "event/result.h"

struct filter {
	struct event_reader input; /* stdin, unless replaced before the first read */
	struct event_writer output;
	struct event held; /* a result that nothing has followed; its json is NULL if none */
	/* For a filter that will add a prompt of its own. Should it be killed, its output must not
	 * end in an earlier one, which agent-run would take for the job. So one goes out only
	 * together with the event that follows it. */
	bool withholds_prompts;
};

#define AUTO_FILTER AUTO(filter_release)

/* Also starts catching signals, and watching for the loss of stdout's reader. */
struct filter filter_open(void);
void filter_release(struct filter *filter);

/* As event_read on filter->input, but the event has been forwarded, and is never a result. */
int filter_next(struct filter *filter, struct error *why);
/* For a filter that reads by itself: drops any result that is held, and holds the current event if
 * that is one. Returns whether it is. */
bool filter_hold_result(struct filter *filter);
/* After the input has ended: whether it did so in a failed result. */
bool filter_input_failed(const struct filter *filter);
/* After the input has ended: FAULT_INCOMPLETE_STREAM unless a result is held. */
int filter_need_result(const struct filter *filter, struct error *why);

/* Each of these ends the stream and returns the exit code; main passes it to interrupt_exit. */

/* With the held result, unchanged. */
int filter_pass_result(struct filter *filter);
/* With this result, which is reported on stderr if it is a failure. */
int filter_finish(struct filter *filter, cJSON *result);
/* With a failed result, which overrules any that is held. */
int filter_fail(struct filter *filter, const struct error *why);
