/* One object of settings, a file's own or a profile's, and what its author may do with it. */
#pragma once

#include "config/config.h"

struct layer {
	const cJSON *settings; /* may be NULL */
	const char *source;    /* for people */
	bool trusted, is_profile;
};

/* Sets each option that is not marked as given. */
int layer_apply(const struct layer *layer, const struct config_request *request, struct error *why);

/* Records where the option's value came from; with `is_added`, where a part of it did. */
void note_origin(const struct config_request *request, const struct option_spec *spec,
		 const char *source, bool is_added);
