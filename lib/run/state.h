/* What the files of lib/run share. Unless said otherwise, each function returns 0, or -1 to end
 * the run. */
#pragma once

#include "provider/client.h"
#include "run/run.h"
#include "run/server.h"
#include "schema/schema.h"

/* How one kind of judge, the schema or the checks, has found the model's answers so far. */
struct record {
	int64_t rejections;
	struct buf history;
};

struct run {
	const struct run_settings *settings;
	struct filter *filter;
	int64_t started_at;

	/* From the input. */
	struct conversation conversation;
	bool has_prompt; /* it ends in a request that no run has taken up */
	cJSON *options;	 /* the stream's, merged */
	struct schema *schema;
	char *session_id;

	struct model model;
	struct client client;
	struct tool_server *servers;
	size_t server_count;
	cJSON *tools; /* those that the model is offered */
	char *run_id;
	int64_t steps, denials;

	struct record schema_record, check_record;
	bool schema_unenforceable;
	cJSON *output, *verified;
};

/* input.c: forwards the input, and takes the conversation and options from it. */
int read_input(struct run *run, struct error *why);
/* Then holds them to what a prompt must be, and resolves the model and the schema. */
int accept_prompt(struct run *run, struct error *why);

/* Whether this NAME=VALUE must be kept from every child. */
bool holds_key(const struct run *run, const char *variable);

/* briefing.c: tells the model where it is, and how its answer will be judged. */
int brief_model(struct run *run, struct error *why);

/* step.c: one request. The reply becomes the conversation's last message. */
int open_client(struct run *run, struct error *why);
int ask_model(struct run *run, struct error *why);

/* toolbox.c */
int start_tools(struct run *run, struct error *why);
/* Waits for the servers, and sets run->tools. */
int list_tools(struct run *run, struct error *why);
/* The tool's entry, and its server; a later server's tool replaces an earlier one's. Or NULL. */
const cJSON *find_tool(const struct run *run, const char *name, struct tool_server **server);
/* Lets the servers end by themselves, and hears their last word. */
int finish_tools(struct run *run, struct error *why);
void stop_tools(struct run *run);

/* calls.c */
/* Answers each call of the last message. */
int run_calls(struct run *run, struct error *why);
/* Has a tool that exists carry out one call, and returns its result. */
cJSON *call_tool(struct run *run, const cJSON *call, struct error *why);

/* judge.c: returns 1 if the last message is a good answer, or 0 after asking for a fix. */
int judge_answer(struct run *run, struct error *why);

/* record.c: each writes an event and takes it over; record_event adds it to the conversation. */
int emit_event(struct run *run, cJSON *event, struct error *why);
int record_event(struct run *run, cJSON *event, struct error *why);
/* A message in agent-run's own words. Empties the text. */
int record_our_message(struct run *run, const char *role, struct buf *text, struct error *why);
