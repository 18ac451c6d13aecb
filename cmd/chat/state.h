/*
 * The editor is always reading a line, and calls chat_wait whenever it lacks a key. That is where
 * events are shown. During a turn the line stays down until something is typed.
 */
#pragma once

#include "chat/chat.h"
#include "chat/editor.h"
#include "chat/question.h"
#include "chat/warnings.h"
#include "ui/pretty.h"

struct chat {
	const struct chat_settings *settings;
	struct agent agent;
	struct warnings warnings;
	struct output output;
	struct view *view;
	struct editor editor;
	struct dialogue dialogue;
	int signal_fd; /* for SIGWINCH and SIGCONT */

	struct buf draft;      /* the lines so far of a message that goes on, with their newlines */
	bool request_waits;    /* to be shown, once the user has finished typing */
	bool line_is_stale;    /* it answers a request that has been closed */
	size_t steers_unheard; /* sent, and not yet passed to the model */
	int64_t interrupted_at;

	bool is_over;
	int exit_code;
	struct error failure; /* why it is over; its text is empty if there is nothing to report */
};

/* loop.c */

/* Brings the terminal up to date, waits once, and shows what has come. Returns whether there are
 * keys to read; they are only looked for if `takes_keys`. */
bool chat_step(struct chat *chat, bool takes_keys, int64_t deadline);
/* The editor's callbacks. */
bool chat_wait(void *chat);
bool chat_admit(void *chat, wchar_t key);
/* Only the first reason counts. `why` may be NULL. */
void chat_end(struct chat *chat, int exit_code, const struct error *why);
