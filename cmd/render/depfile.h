/* --depfile: the files that a run read, as a rule for make or ninja. */
#pragma once

#include "event/event.h"
#include "ui/output.h"

/* make and ninja agree on how to spell most names, but not on "%" and "=". */
#define DIALECT_NAMES "auto|make|ninja"
enum dialect { DIALECT_AUTO, DIALECT_MAKE, DIALECT_NINJA };

/* Starts as { 0 }, and then does nothing. */
struct depfile {
	const char *target;
	enum dialect dialect;
	struct output output;
	char *workspace;      /* of the latest run */
	struct strings paths; /* absolute */
	bool has_gap;

	struct listed_dir {
		char *path;    /* absolute */
		int64_t until; /* a file made after this time is not one that the run has seen */
	} * dirs;
	size_t dir_count;
	bool may_write; /* the latest run, in the workspace itself */
};

/* Fails if the file plainly cannot be written, or the target cannot be named in it. */
int depfile_open(struct depfile *depfile, const char *path, const char *target,
		 enum dialect dialect, struct error *why);
/* Fails as soon as the stream shows that it cannot tell what was read. */
int depfile_note(struct depfile *depfile, const struct event *event, struct error *why);
/* After a success. */
int depfile_write(struct depfile *depfile, struct error *why);
void depfile_release(struct depfile *depfile);
