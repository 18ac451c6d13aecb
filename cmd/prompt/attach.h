/* Files and images as parts of a message. */
#pragma once

#include "json/json.h"

/* For all of them together, before encoding. */
#define ATTACHMENTS_MAX (100 * MIB)

/* Adds a part for each path to the array. Fails with FAULT_BAD_INPUT, and names the file. */
int attach_files(cJSON *parts, const struct strings *paths, struct error *why);
