/* Files are reached by symbolic links, through which the sandbox lets nothing be written; a hard
 * link would. The few files that a tool rewrites in place are copied. */
#include "sandbox/cache_seed.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/io.h"
#include "base/table.h"
#include "base/text.h"
#include "sandbox/cache_wheels.h"

/* Of a larger cache that is laid out by digest, only what the lock files name is linked. */
enum { WHOLE_MAX = 4000 };
/* The start of a digest, which is enough to tell files apart, in bytes and in base64. */
enum { DIGEST_BYTES = 15, DIGEST_LENGTH = 20 };
#define LOCK_MAX (256 * MIB)

enum action {
	ACTION_LINK,
	ACTION_COPY,
	ACTION_INDEX, /* link it, and the files whose digests it names */
	ACTION_SKIP,
	ACTION_LOCKED, /* enter it if a lock file names it */
	ACTION_WHEELS, /* see cache_wheels.h */
	ACTION_ENTER,
};

struct seeding {
	const struct cache_seed *seed;
	struct entry {
		char *name; /* from the top of the cache */
		enum action action;
	} * entries;
	size_t count;
	uint64_t state;	  /* differs when there is something new to do */
	struct buf locks; /* their text */
	struct strings digests;
	struct table wanted;
};

static void seeding_release(struct seeding *seeding)
{
	for (size_t i = 0; i < seeding->count; i++)
		free(seeding->entries[i].name);
	free(seeding->entries);
	buf_release(&seeding->locks);
	strings_release(&seeding->digests);
	table_release(&seeding->wanted);
}

void cache_glob(struct strings *paths, const char *dir, const char *pattern)
{
	AUTO_BUF struct buf whole = { 0 };
	AUTO(globfree) glob_t found = { 0 };

	for (const char *at = dir; *at; at++)
		buf_printf(&whole, "%s%c", strchr(GLOB_WILDCARDS "{}", *at) ? "\\" : "", *at);
	if (!text_equal(pattern, "."))
		buf_printf(&whole, "/%s", pattern);
	glob(whole.data, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		strings_add(paths, found.gl_pathv[i]);
}

static void note_version(struct seeding *seeding, const char *path)
{
	struct stat status;
	AUTO_FREE char *version = stat(path, &status) == 0 ? file_version(&status) : NULL;

	seeding->state += hash_text(0, version ?: "");
}

/* The first pattern that matches decides, and its * matches slashes too. Only a pattern links a
 * directory as a whole, since nothing can be added to it then. */
static enum action action_for(const cJSON *facts, const char *name, bool is_dir)
{
	static const char *const words[] = { "link",   "copy",	 "index", "skip",
					     "locked", "wheels", "enter" };

	JSON_EACH(rule, json_get(facts, "entries"))
		for (enum action action = ACTION_LINK; action <= ACTION_ENTER; action++)
			if (text_equal(json_string(rule), words[action]) &&
			    fnmatch(rule->string, name, 0) == 0)
				return is_dir && action == ACTION_COPY ? ACTION_ENTER : action;
	return is_dir ? ACTION_ENTER : ACTION_LINK;
}

/* The name is NAME-HASH. Without a lock file, anything may be needed. */
static bool is_locked(const struct seeding *seeding, const char *name)
{
	const char *end = strrchr(name, '-') ?: name;
	AUTO_FREE char *part = xasprintf("/%.*s", (int)(end - name), name);

	return seeding->locks.length == 0 || strcasestr(seeding->locks.data, part);
}

static void append_file(struct buf *text, const char *path)
{
	AUTO_BUF struct buf more = { 0 };
	struct stat status;

	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    file_read(path, &more, LOCK_MAX, &(struct error){ 0 }) == 0)
		buf_puts(text, buf_text(&more));
}

/* With `is_rebuilt`, the path is part of what the user has built, and a build may write again. */
static void collect(struct seeding *seeding, const char *path, unsigned type, bool is_rebuilt)
{
	const struct cache_seed *seed = seeding->seed;
	const char *name = path + MIN(strlen(seed->from) + 1, strlen(path));
	const char *marker = json_get_string(seed->facts, "rebuilt");
	struct stat status;
	bool is_dir = type == DT_DIR ||
		      (type == DT_UNKNOWN && stat(path, &status) == 0 && S_ISDIR(status.st_mode));
	enum action action = action_for(seed->facts, name, is_dir);

	if (action == ACTION_LOCKED && is_locked(seeding, basename(name)))
		action = ACTION_ENTER;
	if (action == ACTION_LINK && is_rebuilt)
		action = ACTION_COPY;
	if (action == ACTION_COPY)
		note_version(seeding, path);
	if (action < ACTION_SKIP) {
		*PUSH(seeding->entries, seeding->count) = (struct entry){ xstrdup(name), action };
		seeding->state += hash_text(0, path);
	}
	AUTO_STRINGS struct strings wheels = { 0 };

	if (action == ACTION_WHEELS)
		cache_select_wheels(&wheels, path, buf_text(&seeding->locks));
	for (size_t i = 0; i < wheels.count; i++)
		collect(seeding, wheels.items[i], DT_DIR, false);
	DIR *dir = action == ACTION_ENTER ? opendir(path) : NULL;

	if (!dir)
		return;
	is_rebuilt |= marker && faccessat(dirfd(dir), marker, F_OK, 0) == 0;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		AUTO_FREE char *inner = path_join(path, entry->d_name);

		collect(seeding, inner, entry->d_type, is_rebuilt);
	}
	closedir(dir);
}

static void collect_all(struct seeding *seeding)
{
	for (size_t i = 0; i < seeding->seed->locks->count; i++)
		append_file(&seeding->locks, seeding->seed->locks->items[i]);
	for (size_t i = 0; i < seeding->seed->downloads->count; i++)
		collect(seeding, seeding->seed->downloads->items[i], DT_UNKNOWN, false);
}

/* Wants each file whose SHA-512 the text names, as npm's formats write one. */
static void want_digests(struct seeding *seeding, const struct buf *text)
{
	static const char prefix[] = "sha512-";

	for (const char *at = buf_text(text); (at = strstr(at, prefix));) {
		at += strlen(prefix);
		strings_addf(&seeding->digests, "%.*s", DIGEST_LENGTH, at);
		table_put(&seeding->wanted, seeding->digests.items[seeding->digests.count - 1], "");
	}
}

/* The digest is in hexadecimal, and starts at the first directory with a name of two characters. */
static bool is_wanted(const struct seeding *seeding, const char *name)
{
	const char *at = strchr(name, '/');
	unsigned char bytes[DIGEST_BYTES];
	AUTO_BUF struct buf digest = { 0 };

	while (at && (strcspn(at + 1, "/") != 2 || at[1] == 'v'))
		at = strchr(at + 1, '/');
	if (!at || strlen(at) < 3 * sizeof bytes)
		return true;
	for (size_t i = 0; i < sizeof bytes; i++, at += 2) {
		at += *at == '/';
		bytes[i] = (unsigned char)strtoul((char[]){ at[0], at[1], '\0' }, NULL, 16);
	}
	text_append_base64(&digest, bytes, sizeof bytes);
	return table_get(&seeding->wanted, digest.data);
}

/* By rename, since another run may be reading the file. Unlike file_replace, with no fsync. */
static int copy_if_newer(const char *from, const char *to, bool only_adds)
{
	struct stat theirs, ours;

	if (stat(from, &theirs) < 0 || !S_ISREG(theirs.st_mode) ||
	    (lstat(to, &ours) == 0 && !S_ISLNK(ours.st_mode) &&
	     (only_adds || ours.st_mtime > theirs.st_mtime)))
		return 0;
	AUTO_FREE char *draft = xasprintf("%s.XXXXXX", to);
	AUTO_CLOSE int source = open(from, O_RDONLY);
	AUTO_CLOSE int copy = mkstemp(draft);

	if (copy < 0)
		return -1;
	if (io_write_file(copy, source, &(struct error){ 0 }) < 0 || rename(draft, to) < 0)
		unlink(draft);
	return 0;
}

static void place(struct seeding *seeding, const struct entry *entry)
{
	const struct cache_seed *seed = seeding->seed;
	AUTO_FREE char *from = path_join(seed->from, entry->name);
	AUTO_FREE char *to = path_join(seed->to, entry->name);
	AUTO_FREE char *dir = xstrndup(to, (size_t)(strrchr(to, '/') - to));

	for (int attempt = 0; attempt < 2; attempt++) {
		int status = entry->action == ACTION_COPY ?
				     copy_if_newer(from, to, seed->only_adds) :
				     symlink(from, to);

		if (status == 0 || errno != ENOENT ||
		    file_make_dirs(dir, 0700, &(struct error){ 0 }) < 0)
			return;
	}
}

static bool is_broken(const char *link)
{
	AUTO_CLOSE int target = open(link, O_RDONLY | O_NONBLOCK);

	return target < 0;
}

/* A link to what the user has since deleted would keep the tool from downloading it again. */
static void remove_broken_links(const struct cache_seed *seed)
{
	AUTO_STRINGS struct strings tops = { 0 };

	cache_glob(&tops, seed->to, json_get_string(seed->facts, "downloads"));
	FTS *walk = tops.count ? fts_open(tops.items, FTS_PHYSICAL | FTS_NOCHDIR, NULL) : NULL;

	if (!walk)
		return;
	/* fts_number marks a directory that has lost an entry, and goes too if that was its last.
	 */
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_SL ? is_broken(entry->fts_path) :
						entry->fts_info == FTS_DP && entry->fts_number)
			entry->fts_parent->fts_number |= remove(entry->fts_path) == 0;
	fts_close(walk);
}

static void place_all(struct seeding *seeding)
{
	const struct cache_seed *seed = seeding->seed;
	bool is_selective = json_get_bool(seed->facts, "by_digest") && seeding->count > WHOLE_MAX;

	if (is_selective)
		want_digests(seeding, &seeding->locks);
	for (size_t i = 0; is_selective && i < seeding->count; i++) {
		const struct entry *entry = &seeding->entries[i];

		if (entry->action == ACTION_INDEX && is_wanted(seeding, entry->name)) {
			AUTO_FREE char *path = path_join(seed->from, entry->name);
			AUTO_BUF struct buf index = { 0 };

			append_file(&index, path);
			want_digests(seeding, &index);
		}
	}
	for (size_t i = 0; i < seeding->count; i++)
		if (!is_selective || is_wanted(seeding, seeding->entries[i].name))
			place(seeding, &seeding->entries[i]);
}

void cache_seed(const struct cache_seed *seed)
{
	AUTO(seeding_release) struct seeding seeding = { seed };
	const char *changes = json_get_string(seed->facts, "changes");
	AUTO_STRINGS struct strings signs = { 0 };
	AUTO_BUF struct buf recorded = { 0 };
	struct error ignored;

	/* Where a few directories show every change, a warm run need not list the whole cache. */
	for (size_t i = 0; changes && i < seed->downloads->count; i++)
		cache_glob(&signs, seed->downloads->items[i], changes);
	if (signs.count == 0)
		collect_all(&seeding);
	for (size_t i = 0; i < signs.count; i++)
		note_version(&seeding, signs.items[i]);
	for (size_t i = 0; changes && i < seed->locks->count; i++)
		note_version(&seeding, seed->locks->items[i]);
	AUTO_FREE char *state = xasprintf("%jx", (uintmax_t)seeding.state);

	if (text_equal(file_read(seed->stamp, &recorded, KIB, &ignored) < 0 ? "0" : recorded.data,
		       state))
		return;
	if (signs.count > 0)
		collect_all(&seeding);
	remove_broken_links(seed);
	place_all(&seeding);
	AUTO_CLOSE int stamp = creat(seed->stamp, 0600);

	io_write(stamp, state, strlen(state), &ignored);
}
