/* A page as a reader would copy it, in a little Markdown. */
#pragma once

#include "base/buf.h"

/* Links are made absolute against `url`. Unless `is_utf8`, the page says what its encoding is. */
void html_append_text(struct buf *out, const struct buf *page, bool is_utf8, const char *url);
