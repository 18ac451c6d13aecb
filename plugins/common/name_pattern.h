/* A model's glob for file names. It is matched here, since ripgrep's --glob would override
 * .gitignore, so that "*" listed every build product. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"

/* Starts as { 0 }, and then matches every name. */
struct name_pattern {
	pcre2_code *code;
	pcre2_match_data *data;
	bool gave_up; /* a match took too long, and every later one fails */
};

#define AUTO_NAME_PATTERN AUTO(name_pattern_release)
void name_pattern_release(struct name_pattern *pattern);

int name_pattern_compile(struct name_pattern *pattern, const char *glob, struct error *why);
/* For globs that are separated by commas. One that starts with ! excludes what it matches. */
int name_pattern_compile_list(struct name_pattern *pattern, const char *globs, struct error *why);

/* `within` is the end of `path` that lies below the directory being searched. A model may write
 * its pattern from there or from the workspace, so both are tried. */
bool name_pattern_matches(struct name_pattern *pattern, const char *path, const char *within);
