/* What the run asks of a person: questions from a tool, and approvals. */
#pragma once

#include "run/run.h"

/* Each of these two writes the request and the reply, and returns the reply. */
cJSON *question_ask_permission(struct run *run, const cJSON *request, struct error *why);
/* With nobody to answer, this one ends the run. */
cJSON *question_ask(struct run *run, const cJSON *question, struct error *why);
/* As question_ask, but appends the answer in words for the model. */
int question_ask_as_text(struct run *run, const cJSON *question, struct buf *text,
			 struct error *why);

/* Carries out a call of ask_user, and returns its result. */
cJSON *question_call_tool(struct run *run, const cJSON *call, struct error *why);
/* If a stored turn's events end in a question of this call's, gives the stored answer as its
 * result, or ends the run once more. */
int question_resume(struct run *run, const cJSON *events, const cJSON *call, cJSON **result,
		    struct error *why);
