/* A permission_request or a question, from showing it to the reply. */
#pragma once

#include "client/agent.h"
#include "ui/screen.h"

/* The request is agent->request. */
struct dialogue {
	struct agent *agent;
	const char *workspace; /* NULL if the tools' files are not this machine's */
	const char *prompt;    /* NULL unless a line is awaited */
	cJSON *answers;	       /* to the questions so far */
};

/* These write at the start of a line. */
void dialogue_open(struct dialogue *dialogue, struct screen *screen);
/* Takes what the user entered. Once the reply is sent, the dialogue is closed. */
void dialogue_hear(struct dialogue *dialogue, struct screen *screen, const char *line);
/* Says no, or declines to answer. */
void dialogue_decline(struct dialogue *dialogue);
void dialogue_close(struct dialogue *dialogue);
bool dialogue_is_question(const struct dialogue *dialogue);
