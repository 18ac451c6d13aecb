/* The live view of a run, for a person at a terminal or the reader of a log. See ui/view.h. */
#pragma once

#include "ui/screen.h"
#include "ui/view.h"

enum pretty_mode {
	PRETTY_TRANSCRIPT, /* the work, and all that the model says */
	PRETTY_PROGRESS,   /* the work alone, beside an answer that goes elsewhere */
	PRETTY_LOG,	   /* the work alone, in plain lines even on a terminal */
	PRETTY_CHAT,	   /* a transcript between prompts; its owner shows requests and replies */
};

struct view *pretty_view(struct output *output, enum pretty_mode mode);

/* For the owner of such a view. */

/* Has it write the model's reasoning out. */
void pretty_unfold_reasoning(struct view *view);
/* Tells it where a resumed session stands. A cost that is not known is negative. */
void pretty_assume(struct view *view, int64_t context_used, double cost_usd);
struct screen *pretty_screen(struct view *view);
/* The same screen, at the start of a line that is set off from the model's words. */
struct screen *pretty_begin_line(struct view *view);
