/* What a CLI is started with for one prompt. */
#pragma once

#include "bridge/template.h"

/* Starts as { 0 }. */
struct request {
	struct strings argv;
	struct strings variables; /* NAME=VALUE, from the adapter's templates */
	struct buf input;	  /* the prompt, unless a template has a place for it */
};

/* FAULT_BAD_INVOCATION if the prompt, a string of a JSON tree, would not arrive intact. */
int request_make(struct request *request, const cJSON *adapter,
		 const struct template_values *values, struct error *why);
void request_release(struct request *request);
