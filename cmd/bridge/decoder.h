/* A decoder knows one family of events. It takes any JSON, and ignores what it does not know. */
#pragma once

#include "base/text.h"
#include "bridge/transcript.h"

typedef void decoder(struct transcript *transcript, const cJSON *event);

decoder decode_claude, decode_codex, decode_dsh, decode_gemini, decode_kimi, decode_mcode,
	decode_opencode, decode_pi, decode_zcode;
/* {"text", "sessionID", "tokens"} */
decoder decode_summary;

/* Fails a finished answer if kimi's record of the session, below `state_dir`, shows that it was
 * cut. Without a record, or with NULL, the answer stands. */
void kimi_check_session(struct transcript *transcript, const char *state_dir);

/* The text of an error that is a string, or an object with a `message`; else NULL. */
const char *decode_error_text(const cJSON *error);
/* Finishes or fails a reply by the reason why the model stopped, in any family's words. */
void decode_stop_reason(struct transcript *transcript, const char *reason);
/* Usage with fields such as inputTokens, which leaves out the cached tokens. */
struct usage decode_camel_usage(const cJSON *counts);
/* The HTTP status of an error that a message names, or 0. */
int64_t decode_status_in(const char *text);
