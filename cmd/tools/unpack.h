/* A tar or zip of plain files and directories. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Writes the entries below a directory that holds no link. If that is NULL, it only reads them all.
 * An escaping path, a link, a device and excessive size are FAULT_BAD_INPUT. */
int unpack_archive(const struct buf *archive, const char *dir, struct error *why);
