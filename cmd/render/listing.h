/*
 * The part of a depfile that has make notice a file which has come to a directory, or left it.
 *
 * The directory cannot simply be a prerequisite: its time also changes when the target is written
 * there, and with each temporary file of an editor. So the depfile holds the names, and listing.mk
 * compares them with the present ones. It passes over editors' files, what git ignores, and the
 * patterns in $(agentpipe_outputs), which agent.mk sets.
 *
 * To make, a name must be one word and no pattern. So in all these lists a backslash is written as
 * \b, a space as \s, and a percent sign as \p.
 */
#pragma once

#include "base/buf.h"

/* Starts as { 0 }. Each member is a list of words for make. */
struct listing {
	struct buf patterns, names, own;
};

/* Adds what the directory holds, but for files made after `until`, in Unix milliseconds. Returns
 * false if make cannot name the directory. */
bool listing_add_dir(struct listing *listing, const char *dir, int64_t until);
/* Adds a file that the build itself writes, whose coming and going is no change. */
void listing_add_own(struct listing *listing, const char *name);
/* Appends the lines that set $(agentpipe_changed), which is empty unless there is a change. */
void listing_write(const struct listing *listing, struct buf *out);
void listing_release(struct listing *listing);
