/* From the bytes of a CLI's stdout to its events. Lines that are no JSON are passed over. */
#pragma once

#include "bridge/decoder.h"

/* Start with reader_open. */
struct reader {
	struct transcript *transcript;
	decoder *decode; /* NULL for plain text, which is all kept in `document` */
	bool may_be_summary;
	struct buf line;
	bool is_skipping;    /* the rest of a line */
	struct buf document; /* JSON that spreads over many lines */
};

/* `format` is an adapter's "output". */
struct reader reader_open(struct transcript *transcript, const char *format);
void reader_feed(struct reader *reader, const char *bytes, size_t length);
/* Plain text has no end of its own: it is an answer if the program exited with 0. */
void reader_finish(struct reader *reader, bool has_exited_well);
void reader_release(struct reader *reader);
