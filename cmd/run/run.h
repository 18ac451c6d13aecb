/*
 * An agent-run process: one turn, or with --duplex many. Its state is split by lifetime and job
 * into the turn, the session, the models, the tool set and the source of replies. Unless said
 * otherwise, a function that takes a run returns 0, or -1 to end the turn.
 */
#pragma once

#include "event/filter.h"
#include "run/before_call.h"
#include "run/duplex_input.h"
#include "run/history.h"
#include "run/replies.h"
#include "run/session.h"
#include "run/toolset.h"
#include "run/turn.h"

struct run {
	const struct run_settings *settings;
	struct filter *filter;
	struct duplex_input *duplex_input; /* only with --duplex */
	char *workspace;
	struct policy policy; /* a copy of the settings', plus the rules that a person approved */
	cJSON *options;	      /* the stream's, merged */
	struct conversation conversation;
	double bytes_per_token; /* 0 until a provider has counted */

	struct turn turn;
	struct run_session session;
	struct models models;
	struct toolset toolset;
	struct before_call before_call;
	struct replies replies;
};

/* Borrows both. From here on the run must not move. */
void run_init(struct run *run, const struct run_settings *settings, struct filter *filter);
/* When it returns, no process that the run started is left. */
void run_release(struct run *run);

/* The steps before the loop. */
int run_find_workspace(struct run *run, struct error *why);
/* From the settings' checks and the stream's schema. */
int run_init_verifier(struct run *run, struct error *why);
/* Starts the tool servers and the model's client, and validates the settings against the tools. */
int run_start_tools(struct run *run, struct error *why);
/* An event of this type, with the session, model, workspace and sandbox. */
cJSON *run_describe(const struct run *run, const char *type);
int run_emit_start(struct run *run, struct error *why);

/* After the last turn: lets the tool servers end by themselves, and passes on their last events. */
int run_finish_tools(struct run *run, struct error *why);
/* Ends a turn: stores and writes its result, frees the session, and returns the exit code. */
int run_finish(struct run *run, struct error *failure);

/* Each of these stores and writes an event, and takes it over. run_record also adds it to the
 * conversation. */
int run_emit(struct run *run, cJSON *event, struct error *why);
int run_record(struct run *run, cJSON *event, struct error *why);
/* Records a message in agent-run's own words. schemas/event.json lists the purposes. */
int run_tell_model(struct run *run, const char *purpose, struct error *why, const char *format, ...)
	PRINTF_LIKE(4);
