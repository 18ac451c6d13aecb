/*
 * Ollama never refuses a prompt that is too long. It drops the oldest messages, the task first, or
 * cuts the last one, and answers as usual. Its Chat Completions endpoint has no setting against
 * that. So we ask it for its window, which lets compaction come first, and compare the tokens that
 * it counted with what was sent.
 */
#pragma once

#include "base/digest.h"
#include "provider/api.h"

/* What is known of one model. Starts as { 0 }. */
struct ollama {
	int64_t window; /* 0 until the server has told it */
	/* Of the last request that the server read whole. */
	int64_t tokens, words;
	size_t body_length;
	struct digest body_digest;
};

/* Asks for the window of a model that is loaded. `url` is that of /api/ps. A server that does not
 * tell is no failure. */
void ollama_ask_window(struct ollama *ollama, const char *url, const struct strings *headers,
		       const char *model_name);
/* FAULT_CONTEXT_OVERFLOW if the server did not read all of the request, and the window is then
 * set, if only to a guess. */
int ollama_check_prompt(struct ollama *ollama, const struct conversation *conversation,
			const struct buf *body, const struct usage *usage, struct error *why);
