/* From the bytes of a CLI's stdout to its events. Lines that are no JSON are passed over. */
#pragma once

#include "bridge/decoder.h"

/* Start with cli_reader_open. */
struct cli_reader {
	struct transcript *transcript;
	decoder *decode; /* NULL for plain text, which is all kept in `document` */
	bool may_be_summary;
	struct buf line;
	bool is_skipping;    /* the rest of a line */
	struct buf document; /* JSON that spreads over many lines */
};

/* `format` is an adapter's "output". */
struct cli_reader cli_reader_open(struct transcript *transcript, const char *format);
void cli_reader_feed(struct cli_reader *reader, const char *bytes, size_t length);
/* Plain text has no end of its own: it is an answer if the program exited with 0. */
void cli_reader_finish(struct cli_reader *reader, bool has_exited_well);
void cli_reader_release(struct cli_reader *reader);
