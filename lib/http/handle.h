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
/* If the certificate was rejected and the CA bundle had been skipped, switches to the bundle and
 * returns true: the caller repeats the transfer. */
bool handle_retry_with_ca_bundle(struct handle *handle, CURLcode code);
/* Turns libcurl's code into an error. `url_name` is what the user knows the URL as. */
int handle_explain(const struct handle *handle, CURLcode code, const char *url_name,
		   struct error *why);
