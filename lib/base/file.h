/* Whole files. Errors name the file. */
#pragma once

#include <sys/stat.h>

#include "base/path.h"

/* A new descriptor for reading; "-" is stdin. Pipes work too. */
int file_open_input(const char *path, struct error *why);
/* Reads such a file, of at most `max` bytes, into an empty buffer. */
int file_read(const char *path, struct buf *into, size_t max, struct error *why);
/* The same for text that a person saved: it must be UTF-8, and is normalised. */
int file_read_text(const char *path, struct buf *into, size_t max, struct error *why);
/* What to call a path in a message: "stdin" for "-". */
const char *file_label(const char *path);

/* Gives a file new contents by rename, so that it is whole or untouched. It follows symbolic links
 * and keeps the mode and, if allowed, the owner, group, ACL and extended attributes. If the group
 * or ACL cannot be kept, the mode is narrowed. A device or pipe is simply written.
 * Fails with FAULT_WRITE_FAILED, and errno is the cause; for a pipe, as io_write does. */
int file_replace(const char *path, const void *bytes, size_t length, struct error *why);
/* The same, but a new file is for its owner alone. */
int file_replace_private(const char *path, const void *bytes, size_t length, struct error *why);
/* As file_replace, for contents that were made from the file as `expected` describes it, or with
 * NULL for a new file. Fails with EEXIST if the path has changed since. Fails with EPERM if some
 * metadata would be lost that writing in place would keep, unless the file has other hard links. */
int file_update(const char *path, const struct stat *expected, const void *bytes, size_t length,
		struct error *why);
/* Gives a new file the owner, mode, ACL and attributes of the one at `path`, whose status is `old`.
 * Returns 1 if it has them all, 0 if it lacks some, or -1 with errno. */
int file_copy_metadata(int fd, const char *path, const struct stat *old);
/* As file_replace, with the contents of an open regular file. */
int file_replace_from(const char *path, int source, struct error *why);
/* The absolute path, free of links, of what file_replace would write; NULL if its directory is
 * missing. The caller frees it. */
char *path_destination(const char *path);
/* FAULT_WRITE_FAILED if that is no longer `before`. We are not confined, so a link that a tool has
 * planted would let it write anywhere. */
int path_check_destination(const char *path, const char *before, struct error *why);
/* Opens a file with no name, which nobody sees and no crash leaves behind. If `destined` is not
 * NULL, it is to hold that path's next contents, and one that plainly cannot be written fails now.
 */
int file_open_spool(const char *destined, struct error *why);
/* As mkdir -p. */
int file_make_dirs(const char *path, unsigned mode, struct error *why);
/* As rm -rf, within one file system. What cannot be removed stays. */
void file_remove_tree(const char *path);

/* Whether both paths lead to one file. */
bool file_is_same(const char *path, const char *other);
/* A word that differs once the file has been changed or replaced. The caller frees it. */
char *file_version(const struct stat *status);
/* A descriptor of a file in memory that holds these bytes, at offset 0. It closes on exec. */
int file_in_memory(const void *bytes, size_t length, struct error *why);
