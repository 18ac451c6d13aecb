/* The command line of agent-exec: the flags of mcode exec, and all of agent-run's. */
#pragma once

#include "config/run_settings.h"

enum exec_command { EXEC_PROMPT, EXEC_REVIEW, EXEC_STATUS, EXEC_DOCTOR, EXEC_LOGIN, EXEC_LOGOUT };

#define OUTPUT_FORMATS "text|json|stream-json|sarif|patch|mbox"
enum output_format {
	OUTPUT_TEXT,
	OUTPUT_JSON,
	OUTPUT_STREAM_JSON,
	OUTPUT_SARIF,
	OUTPUT_PATCH,
	OUTPUT_MBOX
};

enum input_format { INPUT_TEXT, INPUT_JSON };

/* Of a review's findings, as in schemas/review.json. */
#define SEVERITY_NAMES "note|warning|error|never"
enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR, SEVERITY_NEVER };

enum { PROMPT_GROUP, OUTPUT_GROUP, REVIEW_GROUP, ALIAS_GROUP, OWN_GROUPS };

/* It points into itself, so it cannot be moved. */
struct invocation {
	enum exec_command command;
	const char *operand; /* the prompt or the provider; may be NULL */
	struct strings operands;

	char *input, *schema;
	enum input_format input_format;
	struct strings files;
	int64_t attempts; /* 0 for one run, in the workspace itself */

	enum output_format format;
	char *last_message, *depfile, *diagnostics;
	bool progress, include_tool_io;

	bool prints, as_json;
	char *resume;

	char *base;
	enum severity fail_on;

	struct run_settings run; /* resolved */
	cJSON *origins;		 /* of those settings, as config_apply gives them */
	char *variant;		 /* what followed '#' in --model */
	struct option_group groups[OWN_GROUPS + RUN_GROUPS_MAX];
};

/* Returns as options_parse. Even after a failure, `format` is what the caller asked for, and the
 * invocation must be released. */
int invocation_read(struct invocation *call, char *const *argv, struct error *why);
void invocation_release(struct invocation *call);

/* Where a path of mcode's flags leads: a relative one starts at --cwd. The caller frees it. */
char *invocation_path(const struct invocation *call, const char *path);
