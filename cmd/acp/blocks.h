/* Between the protocol's content blocks and the `content` of events. */
#pragma once

#include "json/json.h"

/* The parts that a prompt's blocks stand for; NULL with FAULT_BAD_INPUT. No link is opened. */
cJSON *blocks_to_parts(const cJSON *blocks, const char *workspace, struct error *why);
/* A list of blocks, for a string or for parts. */
cJSON *blocks_from_content(const cJSON *content, const char *workspace);

cJSON *block_text(const char *text);
/* Editors read text as Markdown. This one is fenced, so that it is shown as it is. */
cJSON *block_verbatim(const char *text);

/* The caller frees it. */
char *block_absolute_path(const char *path, const char *workspace);
