/* libarchive, loaded on first use: most runs name no archive, or one that is already unpacked. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"

#define LIBARCHIVE_CALLS(X) \
	X(read_new) \
	X(read_support_format_tar) \
	X(read_support_format_zip) \
	X(read_support_filter_gzip) \
	X(read_support_filter_bzip2) \
	X(read_support_filter_xz) \
	X(read_support_filter_zstd) \
	X(read_open_memory) \
	X(read_next_header) \
	X(read_data) \
	X(read_free) \
	X(error_string) \
	X(entry_pathname) \
	X(entry_hardlink) \
	X(entry_mode) \
	X(entry_size)

struct libarchive {
#define X(name) __typeof__(archive_##name) *name;
	LIBARCHIVE_CALLS(X)
#undef X
};

/* Valid after libarchive_load has succeeded. */
extern struct libarchive libarchive;

int libarchive_load(struct error *why);
