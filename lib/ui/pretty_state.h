/* What the two parts of the live view share. */
#pragma once

#include "ui/pretty.h"
#include "ui/prose.h"

struct pretty {
	struct view view;
	enum pretty_mode mode;
	struct screen screen;
	struct prose prose;
	int64_t context_used; /* in tokens; 0 if unknown */
	double cost_usd;      /* of the session; negative if unknown */
	int64_t started_at;   /* the turn, on clock_ms */
	const char *activity; /* what the model is doing, for the status line */
	const char *speaker;  /* the child run whose event is being shown; else NULL */
	bool reply_is_shown;  /* in part: the one in progress */
	bool answer_is_shown, work_is_shown;
	bool after_prose;  /* the model's words came last, and a blank line is to set them off */
	bool user_said_no; /* just now, so the refusal needs no explaining to them */
	bool unfolds_reasoning;
	bool is_thinking, has_thought; /* now, and at all in the reply in progress */
	int64_t thinking_since;
};

/* pretty.c. Starts a line of our own. */
struct screen *begin_line(struct pretty *pretty);

/* cards.c. Shows the event as one of this type, if such an event has a card. */
void show_card(struct pretty *pretty, const char *type, const cJSON *event);
void end_line_with(struct screen *screen, enum style style, const char *text);
/* The end of a failure's output, which is where the cause usually is. */
void show_tail(struct screen *screen, const char *text);
