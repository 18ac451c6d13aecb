/* git's index file, as gitformat-index(5) describes it. */
#pragma once

#include "base/buf.h"

/* Whether two indexes stage the same. The status of files that git caches there does not count. */
bool git_index_same(const struct buf *one, const struct buf *other);
