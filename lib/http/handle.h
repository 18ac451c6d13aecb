/* What http.c and pool.c share: one libcurl handle, set up in one way. */
#pragma once

#include "http/http.h"
#include "http/libcurl.h"

struct handle {
	CURL *easy;
	char *skipped_bundle; /* the default CA file, while the hashed directory stands in for it */
	char detail[CURL_ERROR_SIZE];

	/* Of the transfer in progress. */
	struct http_exchange *exchange;
	struct curl_slist *headers;
	struct error *why; /* for on_body */
	bool body_refused;
};

/* The handle starts as { 0 }, and must not move. */
int handle_open(struct handle *handle, struct error *why);
void handle_release(struct handle *handle);
/* Sets the URL, the headers and any body. */
void handle_prepare(struct handle *handle, struct http_exchange *exchange, struct error *why);
/* Whether a transfer that ended so is worth another try, for which the handle is then ready. */
bool handle_widen_trust(struct handle *handle, CURLcode verdict);
/* Words libcurl's failure. `url_name` is what the user knows the URL as. */
int handle_explain(const struct handle *handle, CURLcode verdict, const char *url_name,
		   struct error *why);
