/* Whether a run of a CLI gave an answer. That takes its own word that it finished, and no word or
 * exit status to the contrary. */
#pragma once

#include "bridge/transcript.h"

struct ending {
	int status;	    /* from wait */
	bool was_stopped;   /* by us, so that the status says nothing */
	const char *errors; /* the end of its stderr */
};

/* 0 for an answer, or -1 with the fault that fits best. */
int verdict_reach(const cJSON *adapter, const struct transcript *transcript,
		  const struct ending *ending, struct error *why);
/* Adds the CLI's last complaint and the end of its stderr to an error from outside. */
int verdict_annotate(const struct transcript *transcript, const char *errors, struct error *why);
