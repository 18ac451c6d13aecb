/* What each ecosystem's files are to a check. The data is conventions.json, and
 * schemas/conventions.json describes it. */
#pragma once

#include "json/json.h"

enum file_kind {
	FILE_SOURCE,
	FILE_TEST,
	FILE_CONFIG,
	FILE_OVERRIDE,
	FILE_MIXED,
	FILE_RUNNER,
	FILE_INSTALLATION,
	FILE_DEPENDENCY,
	FILE_PRODUCT,
	FILE_CACHE,
};

/* The first entry of `files` that matches a path from the workspace, or NULL. */
const cJSON *convention_find(const char *path, bool is_new);
/* FILE_SOURCE for NULL. */
enum file_kind convention_kind(const cJSON *convention);
/* Whether the path is, or lies in, what a package manager installs. */
bool convention_is_installed(const char *path);
/* Whether tools write the workspace's absolute path into such a file. */
bool convention_is_relocated(const char *path);
/* The entry of `patterns` with this name. */
const char *convention_pattern(const char *name);

/* A search for each match of one of the data's patterns. Set the first three fields. */
struct search {
	const char *pattern, *text;
	size_t length;

	size_t start, end;	   /* of the latest match */
	size_t key_start, key_end; /* of its group "key", or else of all of it */
	bool gave_up;		   /* at a limit of the matcher */
};

/* False at the end, and for a NULL pattern. */
bool search_next(struct search *search);
/* The caller frees it. */
char *search_key(const struct search *search);

/* How often the pattern of this name matches. */
size_t convention_count(const char *name, const char *text);
