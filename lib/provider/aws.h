/* AWS credentials, and Signature Version 4. */
#pragma once

#include <time.h>

#include "base/buf.h"
#include "base/error.h"

/* Starts as { 0 }. The session token may be NULL. */
struct aws_credentials {
	char *id, *secret, *session_token;
};

/* Each fails with FAULT_BAD_CONFIG, quotes no secret, and then leaves the credentials as they were.
 */

/* Reads AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN. */
int aws_credentials_from_environment(struct aws_credentials *credentials, struct error *why);
/* Reads the JSON that `aws configure export-credentials` and any credential_process print. */
int aws_credentials_from_json(struct aws_credentials *credentials, const char *text,
			      struct error *why);
void aws_credentials_release(struct aws_credentials *credentials);

struct aws_request {
	const char *service, *region;
	const char *url; /* a valid http or https URL */
	const struct buf *body;
	time_t time; /* AWS refuses a signature after a few minutes */
};

/* Adds the headers that authorise one POST. */
void aws_sign(const struct aws_credentials *credentials, const struct aws_request *request,
	      struct strings *headers);
