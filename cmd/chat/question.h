/* A permission_request or a question, from showing it to the reply. */
#pragma once

#include "client/agent.h"
#include "ui/screen.h"

/* The request is agent->request. */
struct question_prompt {
	struct agent *agent;
	const char *workspace; /* NULL if an approval may not show a file's old text */
	const char *prompt;    /* NULL unless a line is awaited */
	cJSON *answers;	       /* to the questions so far */
};

/* These write at the start of a line. */
void question_open(struct question_prompt *pending, struct screen *screen);
/* Takes what the user entered. Once the reply is sent, the prompt is closed. */
void question_answer(struct question_prompt *pending, struct screen *screen, const char *line);
/* Says no, or declines to answer. */
void question_decline(struct question_prompt *pending);
void question_close(struct question_prompt *pending);
/* False for a permission request. */
bool question_is_ask_user(const struct question_prompt *pending);
