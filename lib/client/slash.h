/* Slash commands, which a front end answers without the model. */
#pragma once

#include "client/agent.h"

enum slash_outcome {
	SLASH_NONE,    /* no command, so it is for the model: "/usr/bin is full" */
	SLASH_DONE,    /* the reply is all there is */
	SLASH_REFUSED, /* the reply says why */
	SLASH_TURN,    /* a turn was sent, and its result will follow */
	SLASH_NEW,     /* the user wants a new conversation */
	SLASH_EXIT,    /* the user wants to leave */
};

struct slash_call {
	struct agent *agent; /* it has been `ready` */
	struct buf reply;    /* plain lines, as a JSON string's value; the caller releases it */
	bool reply_is_patch;
};

struct slash_command {
	const char *name; /* without the slash; NULL ends the table */
	const char *hint; /* what may follow it; NULL if nothing may */
	const char *help;
	enum slash_outcome (*run)(struct slash_call *call, const char *argument);
};

extern const struct slash_command slash_commands[];

/* The command that the text starts with, or NULL. */
const struct slash_command *slash_find(const char *text);
/* Whether slash_run would give anything but SLASH_NONE. */
bool slash_is_command(const char *text);
/* `text` is all that the user typed. */
enum slash_outcome slash_run(struct slash_call *call, const char *text);
