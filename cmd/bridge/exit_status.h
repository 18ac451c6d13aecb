/* Whether a run of a CLI gave an answer. The CLI must report that it has finished, report no
 * failure, and exit with 0. */
#pragma once

#include "bridge/transcript.h"

struct cli_exit {
	int status;	    /* from wait */
	bool was_stopped;   /* by us, so that the status says nothing */
	const char *errors; /* the end of its stderr */
};

/* 0 for an answer, or -1 with the fault that fits best. */
int exit_status_check(const cJSON *adapter, const struct transcript *transcript,
		      const struct cli_exit *ending, struct error *why);
/* Adds the CLI's last error and the end of its stderr to an error of ours, such as a timeout. */
int exit_status_annotate(const struct transcript *transcript, const char *errors,
			 struct error *why);
