/* The URIs and JSON Pointers in references. The caller frees every result. */
#pragma once

#include "base/buf.h"

/* The URI that a reference names, without its fragment. The base is absolute. */
char *uri_resolve(const char *base, const char *reference);
/* What follows the '#', decoded; "" if there is none. */
char *uri_fragment(const char *reference);
/* The path that leads from the directory of one URI to another; NULL if their hosts differ. */
char *uri_relative(const char *from, const char *to);
/* %00 becomes JSON_NUL. */
char *uri_decode(const char *text);
/* Appends a path or a JSON Pointer with the escapes that it needs in a URI. */
void uri_append_encoded(struct buf *out, const char *text);

/* Appends "/NAME", escaped. */
void pointer_append(struct buf *out, const char *name);
/* Reads the "/NAME" at *pointer into `name`, and steps over it. */
void pointer_next(const char **pointer, struct buf *name);
