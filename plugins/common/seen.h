/*
 * Which contents of each file the model has seen. Tools report them with file_seen, and get all the
 * reports back in a call's `seen`, since each plugin has a process of its own.
 */
#pragma once

#include "base/digest.h"
#include "common/target.h"

/* A word for an open file's contents. Past a size, it stands for the file's times instead. */
struct digest seen_version(int fd);
/* The same for the target, which was just given these contents. */
struct digest seen_version_written(const struct target *target, const struct buf *contents);

void seen_report(const struct tool *tool, const struct target *target, struct digest version);

enum seen_state { SEEN_NEVER, SEEN_CURRENT, SEEN_OUTDATED };

/* `fd` is the open target. */
enum seen_state seen_check(const struct tool *tool, const struct target *target, int fd);
