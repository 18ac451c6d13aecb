/* agent-validate: holds a stream's answer, or plain JSON, to a schema. */
#pragma once

#include "event/filter.h"
#include "schema/schema.h"

enum validate_output { OUTPUT_TEXT, OUTPUT_BASIC };

struct validate_settings {
	bool document, lines;
	enum validate_output output;
	struct schema_options schema;
};

/* Both return the exit code. */

/* Ends the stream in a result. The path is NULL for the stream's own schema. */
int validate_stream(struct filter *filter, const char *schema_path,
		    const struct schema_options *options);
/* The operands are the schema and the files; stdin if there are none. */
int validate_files(const struct validate_settings *settings, const struct strings *operands);
