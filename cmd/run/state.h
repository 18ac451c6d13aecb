/* What the files of lib/run share. Unless said otherwise, each function returns 0, or -1 to end
 * the run. */
#pragma once

#include <sys/stat.h>

#include "base/digest.h"
#include "client/tool_server.h"
#include "provider/client.h"
#include "run/duplex_input.h"
#include "run/history.h"
#include "run/reuse.h"
#include "run/run.h"
#include "verify/verifier.h"

/* For each length of a circle of steps, from 1: how many steps in a row have repeated it. */
enum { CIRCLE_STEPS_MAX = 3 };
struct circles {
	struct digest earlier[CIRCLE_STEPS_MAX];
	size_t repeats[CIRCLE_STEPS_MAX];
};

struct watched_file {
	const char *path;
	struct stat status; /* at the start */
};

struct run {
	const struct run_settings *settings;
	struct filter *filter;
	struct desk *desk; /* NULL without --duplex */
	struct policy
		policy; /* the settings', with allow rules of its own: a person may add some */
	int64_t started_at;

	/* From the input. */
	struct conversation conversation;
	bool has_prompt;    /* it ends in a request that no run has taken up */
	bool is_compacting; /* the turn is a request for that */
	cJSON *options;	    /* the stream's, merged */
	cJSON *prompt;	    /* its events, until they are stored; NULL with --no-session */

	char *workspace, *session_id;
	struct session session;
	bool has_no_store;
	bool is_resumed;	      /* the conversation was begun by an earlier run */
	cJSON *resumed_events;	      /* what that run did in this turn; NULL in a new turn */
	struct strings retired_tools; /* those that its tool server gave up on */
	struct usage earlier_usage;
	cJSON *reads;		/* those of earlier turns, until they are written */
	struct buf input_patch; /* of the input's last run, under --scratch */
	char *kept_patch;	/* the file in which agent-tools keeps the work of --scratch */

	struct model model, fallback;
	char *asked_model, *asked_effort; /* copies from `options`, which the models borrow */
	struct client client;		  /* its model is the one in use */
	struct reuse reuse;
	struct tool_server *servers;
	size_t server_count;
	bool tools_are_lost;	  /* a server is in no state for another turn */
	struct strings protected; /* the absolute paths of the run's own files */
	struct watched_file *watched;
	size_t watched_count;
	cJSON *own_tools; /* those that the loop carries out itself */
	cJSON *tools;	  /* those that the model is offered */
	char *run_id;
	cJSON *running_call; /* which its server has not answered yet */
	int64_t steps, denials, denials_in_a_row;

	struct usage last_usage;
	bool was_warned_of_limit;
	struct circles circles;
	size_t tools_size;
	double bytes_per_token; /* 0 until a provider has counted */

	struct verifier verifier;
	bool schema_unenforceable, saw_raw_markup;
};

/* run.c */
/* Starts the tool servers and the client. */
int equip(struct run *run, struct error *why);
/* An event of this type, with the session, model, workspace and sandbox. */
cJSON *describe_run(const struct run *run, const char *type);
int announce(struct run *run, struct error *why);
int converse(struct run *run, struct error *why);
/* Stores and writes the result, frees the session, and returns the exit code. */
int conclude(struct run *run, struct error *failure);

/* duplex.c: returns the exit code. */
int serve_duplex(struct run *run);
/* Adds what the user has said meanwhile to the conversation, and returns how many messages. */
int take_steering(struct run *run, struct error *why);

/* input.c: forwards the input, and takes the conversation and options from it. */
int read_input(struct run *run, struct error *why);
/* Then holds them to what a prompt must be, and resolves the model and the schema. */
int accept_prompt(struct run *run, struct error *why);
/* The steps of those two. The first may take the event over. */
int take_input_event(struct run *run, cJSON **event, struct error *why);
int check_prompt_says_something(const struct run *run, struct error *why);
int choose_models(struct run *run, struct error *why);
int find_workspace(struct run *run, struct error *why);
void release_models(struct run *run);

/* Whether this NAME=VALUE must be kept from every child. */
bool holds_key(const struct run *run, const char *variable);
void environment_without_keys(const struct run *run, struct strings *environment);

/* memory.c: locks the session or journal, and either stores the prompt or takes up the stored turn
 * that has the same one. */
int open_memory(struct run *run, struct error *why);
/* Sets the session's id, unless it has one. */
int name_session(struct run *run, struct error *why);
/* After a failure before run_start: leaves the file as it was found, and closes it. */
void forget_unstarted_turn(struct run *run);
/* Writes what that turn did, and closes what it left open. */
int resume_turn(struct run *run, struct error *why);

/* briefing.c: tells the model where it is, and how its answer will be judged. */
int brief_model(struct run *run, struct error *why);

/* step.c: one request. The reply becomes the conversation's last message. */
int open_client(struct run *run, struct error *why);
int ask_model(struct run *run, struct error *why);
/* A request that is no step and no part of the conversation. Only its usage is written. */
int ask_aside(struct run *run, const struct request *request, struct reply *reply,
	      struct error *why);

/* limits.c */
int check_price(const struct run *run, const struct model *model, struct error *why);
int check_usage_is_told(const struct run *run, const struct usage *usage, struct error *why);
/* Before any request. */
int check_spending(const struct run *run, struct error *why);
/* Before a step. */
int check_limits(const struct run *run, struct error *why);
int warn_of_limits(struct run *run, struct error *why);
/* After the calls of a step. */
int watch_for_loop(struct run *run, struct error *why);

/* compact.c: compacts if the next request would come near the model's window. */
int make_room(struct run *run, struct error *why);
/* After FAULT_CONTEXT_OVERFLOW, which stands if there is nothing to leave out. */
int recover_from_overflow(struct run *run, struct error *why);
/* Puts a summary in place of all that can go. */
int compact_everything(struct run *run, bool *has_changed, struct error *why);
/* From the usage of a request for the conversation as it is now. */
void learn_token_size(struct run *run, const struct usage *usage);

/* toolbox.c */
int start_tools(struct run *run, struct error *why);
/* Waits for the servers, and sets run->tools. */
int list_tools(struct run *run, struct error *why);
/* The tool's entry, and its server; a later server's tool replaces an earlier one's. Or NULL. */
const cJSON *find_tool(const struct run *run, const char *name, struct tool_server **server);
/* Lets the servers end by themselves, and hears their last word. */
int finish_tools(struct run *run, struct error *why);
void stop_tools(struct run *run);

/* own_tools.c: give_up, ask_user and delegate. */
#define OWN_AGENT "agent-run"
bool is_own_plugin(const char *name);
/* Sets run->own_tools, unless that is done. */
int choose_own_tools(struct run *run, struct error *why);
/* Its entry if the loop offers this tool itself; else NULL. */
const cJSON *offers_tool(const struct run *run, const char *name);

/* delegate.c: answers these calls of delegate, all at once. */
enum { DELEGATES_MAX = 8 };
int run_delegates(struct run *run, const struct call *calls, size_t count, struct error *why);

/* child_command.c: refuses what a child could not be held to. */
int review_delegation(const struct run *run, struct error *why);
/* For one of so many children. `agent` is a name for agent-bridge, or NULL for agent-run. */
int describe_child(const struct run *run, const char *agent, size_t children, struct strings *argv,
		   struct error *why);

/* question.c: each of these two writes the request and the reply, and returns that. */
cJSON *seek_permission(struct run *run, const cJSON *request, struct error *why);
/* With nobody to answer, it ends the run. */
cJSON *seek_answer(struct run *run, const cJSON *question, struct error *why);
/* As seek_answer, but appends the answer in words for the model. */
int ask_question(struct run *run, const cJSON *question, struct buf *text, struct error *why);
cJSON *call_ask_user(struct run *run, const cJSON *call, struct error *why);
/* If a stored turn's events end in a question of this call's, gives the stored answer as its
 * result, or ends the run once more. */
int resume_question(struct run *run, const cJSON *events, const cJSON *call, cJSON **result,
		    struct error *why);

/* files.c: adds the flags that name them to agent-tools. */
void protect_run_files(struct run *run, struct strings *argv);
/* Where the sandbox cannot protect the policy and config files, a change to one fails the run. */
int watch_run_files(const struct run *run, struct error *why);

/* builds.c: under --scratch, the work so far is kept as a patch beside the session or journal. */
void note_input_patch(struct run *run, const cJSON *event);
/* After open_memory: sets run->kept_patch. */
int find_earlier_work(struct run *run, struct error *why);
/* After a failure: has the patch written all the same, and says where it is kept. */
void rescue_work(struct run *run, const struct error *failure);
/* After a success is stored. A journal has no next turn, and has the patch as events. */
void drop_kept_work(const struct run *run);
void describe_build_flags(const struct run *run, cJSON *sandbox);
/* Under --track-reads: what earlier turns read, and which of our own files the answer rests on. */
void recall_reads(struct run *run, const cJSON *stored, const cJSON *open_turn);
int report_reads(struct run *run, struct error *why);

/* calls.c */
/* Answers each call of the last message. */
int run_calls(struct run *run, struct error *why);
bool call_gives_up(const cJSON *call);
/* Answers those that a run left open, without running any. `stored` is what it did, or NULL. */
int close_interrupted_calls(struct run *run, const cJSON *stored, struct error *why);
/* After a failed turn that others will follow: stops the call that still runs. */
void cancel_running_call(struct run *run);
/* Has a tool that exists carry out one call, and returns its result. */
cJSON *call_tool(struct run *run, const cJSON *call, struct error *why);
/* A result in agent-run's own words. */
cJSON *our_result(const cJSON *call, const char *status, const char *text);

/* permission.c */
void adopt_policy(struct run *run);
/* Holds the rules against the tools that were listed. */
int review_permissions(const struct run *run, struct error *why);
/* Appends what the model should know of them, if anything. */
void describe_permissions(const struct run *run, struct buf *text);
/* As call_tool, for a call of the model's: a refusal is a result too. */
cJSON *call_if_permitted(struct run *run, const cJSON *call, struct error *why);
/* For a tool of the loop's: sets *refusal to a denied result, unless the call may run. */
int permit_own_tool(struct run *run, const cJSON *call, bool needs_approval, cJSON **refusal,
		    struct error *why);
/* As record_event, but too many refusals in a row end the run. */
int record_result(struct run *run, cJSON *result, struct error *why);

/* answer.c */
int appoint_judge(struct run *run, struct error *why);
/* Returns 1 if the last message is a good answer, or 0 after asking for a fix. */
int review_answer(struct run *run, struct error *why);

/* record.c: each writes an event and takes it over; record_event adds it to the conversation. */
int emit_event(struct run *run, cJSON *event, struct error *why);
int record_event(struct run *run, cJSON *event, struct error *why);
/* A message to the model in agent-run's own words. schemas/event.json lists the purposes. */
int tell_model(struct run *run, const char *purpose, struct error *why, const char *format, ...)
	PRINTF_LIKE(4);
/* In every string of what came from a tool, since a key may lie in a file of the workspace. */
void mask_keys(const struct run *run, cJSON *value);
