/*
 * One run of a CLI, translated to our events. A decoder says what the CLI did; this writes a stream
 * that is well-formed whatever the order, keeps only the reply in progress, and collects what
 * exit_status.h needs. Text comes from JSON trees, and NULL stands for none.
 */
#pragma once

#include "bridge/mask.h"
#include "event/event.h"
#include "event/usage.h"

/* The longest line of a CLI that is read, and the longest reply. */
#define TRANSCRIPT_MAX (16 * MIB)
#define TRANSCRIPT_TOO_LONG "its answer is longer than the limit of 16 MiB"

enum cli_text_kind { CLI_TEXT, CLI_REASONING, CLI_TEXT_KINDS };

struct cli_text {
	struct buf whole;
	struct buf cut;	     /* half a character */
	size_t shown;	     /* in deltas */
	bool ends_in_secret; /* its unshown end may be the start of one */
};

/* What outlasts one run of the CLI, since a fix takes another. */
struct cli_totals {
	char *session, *model;
	struct usage usage;
	bool usage_incomplete;
	int64_t steps, denials;
};

/* The caller sets the first group, and leaves the rest zero. */
struct transcript {
	event_sink *emit;
	void *context;
	struct cli_totals *totals;
	const struct bridge_mask
		*mask;	 /* for deltas, which may split a secret; emit masks the rest */
	bool is_resumed; /* the totals are of this same session */

	struct cli_text reply[CLI_TEXT_KINDS];
	struct buf earlier_text;   /* the text that the reply continues */
	cJSON *new_calls;	   /* of the CLI's current event */
	struct strings open_calls; /* the ids that await a result */
	bool in_step, has_called;  /* has_called: since the last transcript_request */
	bool marks_requests;
	int64_t retries; /* since the last progress */
	int rejected_keys;
	int continuations; /* how often the CLI has asked for the rest of this reply */

	bool is_finished;  /* the reply is a whole answer, as the CLI reports */
	bool is_closed;	   /* the CLI has no more to say, and should now exit */
	bool is_abandoned; /* the CLI is to be stopped */
	bool has_lost_text;
	bool has_split_secret; /* one came in several deltas; the caller clears this */
	bool has_failed;
	struct cli_error {
		enum fault fault; /* FAULT_AGENT_FAILED unless the event tells more */
		int64_t status;	  /* of HTTP, or 0 */
		struct buf text;
	} last_error; /* the failure, or else the reason for the last retry */

	bool has_emit_failed; /* nothing more is written */
	struct error emit_error;
};

void transcript_release(struct transcript *transcript);
void cli_totals_release(struct cli_totals *totals);

void transcript_session(struct transcript *transcript, const char *id);
void transcript_model(struct transcript *transcript, const char *name);

/* New characters of the reply. */
void transcript_delta(struct transcript *transcript, enum cli_text_kind kind, const char *text);
/* Adds a paragraph that came whole. */
void transcript_append(struct transcript *transcript, enum cli_text_kind kind, const char *text);
/* The whole text, in place of what has come in pieces. */
void transcript_replace(struct transcript *transcript, enum cli_text_kind kind, const char *text);
/* Says that the text so far was no answer, but a remark on the way. */
void transcript_remark(struct transcript *transcript);
/* Says that the text so far was cut at the output cap, and that the next reply continues it. */
void transcript_continue(struct transcript *transcript);
/* Says that something the CLI printed was too long to read. */
void transcript_lose(struct transcript *transcript);
/* Ends the run, since its text is longer than TRANSCRIPT_MAX. */
void transcript_abandon_text(struct transcript *transcript);

/* The arguments may be an object, or the JSON text of one. A call that is open is ignored. */
void transcript_call(struct transcript *transcript, const char *id, const char *name,
		     const cJSON *arguments);
/* The status is ours: ok, error or denied. The content is a string, or parts with `text`. */
void transcript_result(struct transcript *transcript, const char *id, const char *status,
		       const cJSON *content);
/* Follows each event of the CLI, whose calls go out together. */
void transcript_flush_calls(struct transcript *transcript);

/* A request begins, for a CLI that tells so. Otherwise one is taken to follow each result. */
void transcript_request(struct transcript *transcript);
/* What one request took, or the whole run of the CLI. */
void transcript_usage(struct transcript *transcript, struct usage usage);
/* The reply so far is void, and the CLI asks again. */
void transcript_retry(struct transcript *transcript, int64_t status, const char *reason,
		      int64_t delay_ms);

/* Of these two, the one that is called last counts. */
void transcript_finish(struct transcript *transcript);
void transcript_fail(struct transcript *transcript, enum fault fault, int64_t status,
		     const char *text);

/* Writes the answer as a message, and hands over its text; NULL if that cannot be written. */
char *transcript_take_answer(struct transcript *transcript, struct error *why);
