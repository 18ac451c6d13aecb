/* The last stage of a pipeline: a stream in; a rendering and the run's exit code out. */
#pragma once

#include "base/error.h"
#include "render/dialect.h"

#define RENDER_FORMATS "text|json|stream-json|pretty|markdown|patch"
enum render_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_STREAM_JSON,
	FORMAT_PRETTY,
	FORMAT_MARKDOWN,
	FORMAT_PATCH
};

struct render_settings {
	enum render_format format;
	char *output; /* NULL or "-" for stdout */
	char *depfile, *depfile_target;
	enum dialect dialect;
	bool progress, include_tool_io;
};

/* Both report any failure, and return the exit code for main to pass to interrupt_exit. */

/* `path` is "-" for stdin. */
int render_stream(const struct render_settings *settings, const char *path);
/* For a failure that came before any input was read. */
int render_failure(const struct render_settings *settings, const struct error *why);
