/* Files that people save in place of plain JSON. */
#pragma once

#include "base/buf.h"

/* Overwrites the comments and trailing commas of JSONC with spaces, so that errors keep their
 * lines. */
void json_blank_comments(struct buf *text);

#define JSON_NOT_YAML "YAML is not supported; convert the file to JSON, as with yq"

bool json_has_yaml_name(const char *path);
/* For a text that did not parse as JSON: whether its name or its first line shows it to be YAML. */
bool json_is_yaml(const char *path, const char *text);
