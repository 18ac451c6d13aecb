/* Between the protocol's content blocks and the `content` of events. */
#pragma once

#include "json/json.h"

/* The parts that a prompt's blocks stand for; NULL with FAULT_BAD_INPUT. No link is opened. */
cJSON *parts_of_blocks(const cJSON *blocks, const char *workspace, struct error *why);
/* A list of blocks, for a string or for parts. */
cJSON *blocks_of_content(const cJSON *content, const char *workspace);

cJSON *text_block(const char *text);
/* Editors read text as Markdown. This one is fenced, so that it is shown as it is. */
cJSON *verbatim_block(const char *text);

/* The caller frees it. */
char *absolute_path(const char *path, const char *workspace);
