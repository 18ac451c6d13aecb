/* A tar or zip of plain files and folders. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Writes the entries below a folder that holds no link. If that is NULL, it only reads them all.
 * An escaping path, a link, a device and excessive size are FAULT_BAD_INPUT. */
int unpack(const struct buf *archive, const char *folder, struct error *why);
