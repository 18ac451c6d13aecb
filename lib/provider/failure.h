/* What a provider's error means for the run. */
#pragma once

#include "json/json.h"

/* What a refused request may pass without. */
enum blame {
	BLAME_NOTHING,
	BLAME_STATE,	   /* any provider_state */
	BLAME_IMAGE,	   /* an image, or any image at all */
	BLAME_IMAGE_COUNT, /* some of its many images */
	BLAME_BYTES,	   /* some of its bytes, which may be those of images */
};

struct failure {
	int64_t retry_after_ms; /* the delay that the error itself names, or -1 */
	enum blame blame;
	unsigned features; /* of enum feature: those that the error may be about */
};

/* Sets the fault, whether to retry, and a message with a hint. `status` is the HTTP status, 200
 * for an error inside a stream. `reply` is the error's text, which is often JSON. */
struct failure failure_explain(long status, const char *reply, const char *key_hint,
			       struct error *why);
