/* The live view of a run, for a person at a terminal or the reader of a log. See view/view.h. */
#pragma once

#include "view/view.h"

enum pretty_mode {
	PRETTY_TRANSCRIPT, /* the work, and all that the model says */
	PRETTY_PROGRESS,   /* the work alone, beside an answer that goes elsewhere */
	PRETTY_LOG,	   /* the work alone, in plain lines even on a terminal */
};

struct view *pretty_view(struct output *output, enum pretty_mode mode);
