#include "store/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"

#define ENTRY_VERSION 1
/* Holds the longest reply, however it is escaped. */
#define ENTRY_MAX (128 * MIB)

/* Replies quote the user's files, so others get no access to them. The group does, within the
 * umask, if the directory is shared on purpose: if it is setgid or group-writable. */
static mode_t mode_within(const char *dir)
{
	struct stat status;

	return stat(dir, &status) == 0 && status.st_mode & (S_ISGID | S_IWGRP) ? 0770 : 0700;
}

int cache_open(struct cache *cache, const char *path, struct error *why)
{
	AUTO_FREE char *absolute = realpath(path, NULL);
	int fd = absolute ? open(absolute, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (fd < 0)
		return error_sys(why, FAULT_BAD_INVOCATION, "%s", path);
	*cache = (struct cache){ .fd = fd, .mode = mode_within(absolute) };
	cache->path = TAKE(absolute);
	return 0;
}

void cache_close(struct cache *cache)
{
	if (cache->path)
		close_fd(&cache->fd);
	free(TAKE(cache->path));
}

static int write_new(int dir, const char *name, mode_t mode, const char *text, struct error *why)
{
	AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd >= 0 && io_write(fd, text, strlen(text), why) < 0)
		return -1;
	return fd < 0 || close(TAKE_FD(fd)) < 0 ? error_sys(why, FAULT_WRITE_FAILED, "writing") : 0;
}

static bool is_empty(const char *path)
{
	DIR *dir = opendir(path);
	int names = 0;

	if (!dir)
		return false;
	while (names < 3 && readdir(dir))
		names++;
	closedir(dir);
	return names < 3; /* . and .. */
}

/* A new cache is private, unless it inherits the setgid bit from a directory that a group shares.
 */
static int make_cache_dir(const char *path, struct error *why)
{
	struct stat status;

	if (access(path, F_OK) == 0)
		return 0;
	if (file_make_dirs(path, 0770, why) < 0)
		return -1;
	if (stat(path, &status) == 0 && !(status.st_mode & S_ISGID))
		chmod(path, 0700);
	return 0;
}

int cache_create(struct cache *cache, const char *path, struct error *why)
{
	/* These keep searches out of a cache in the workspace, where a match would change the
	 * next request. */
	static const char *const marks[][2] = {
		{ ".gitignore", "*\n" },
		{ ".ignore", "*\n" },
		{ "CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n"
				  "# Replies of a model, kept by agent-run --cache.\n" },
	};
	struct error ignored;

	if (!*path)
		return error_set(why, FAULT_BAD_INVOCATION, "it is empty; is a variable unset?");
	if (make_cache_dir(path, why) < 0 || cache_open(cache, path, why) < 0)
		return error_recast(why, FAULT_BAD_INVOCATION);
	if (is_empty(cache->path))
		for (size_t i = 0; i < COUNT_OF(marks); i++)
			write_new(cache->fd, marks[i][0], 0666, marks[i][1], &ignored);
	return 0;
}

const char *cache_after_digits(const char *name, size_t count)
{
	return strspn(name, "0123456789abcdef") == count ? name + count : NULL;
}

int cache_open_shard(const struct cache *cache, const char *key)
{
	AUTO_FREE char *name = xstrndup(key, CACHE_SHARD_LENGTH);

	return openat(cache->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static char *entry_name(const char *key)
{
	return xasprintf("%s" CACHE_ENTRY_SUFFIX, key);
}

/* The checksum covers the key, so an entry under the wrong name counts as damaged. */
static struct digest checksum(const char *key, const cJSON *reply)
{
	AUTO_BUF struct buf text = { 0 };

	buf_puts(&text, key);
	json_write(&text, reply);
	return digest_of(text.data, text.length);
}

cJSON *cache_get(const struct cache *cache, const char *key)
{
	AUTO_FREE char *name = entry_name(key);
	AUTO_CLOSE int shard = cache_open_shard(cache, key);
	AUTO_CLOSE int fd =
		shard < 0 ? -1 :
			    openat(shard, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_BUF struct buf text = { 0 };
	struct error ignored;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    io_read_all(fd, &text, ENTRY_MAX, &ignored) < 0)
		return NULL;
	AUTO_JSON cJSON *entry = json_parse(buf_text(&text), text.length, JSON_ENVELOPE, &ignored);
	const cJSON *reply = json_get(entry, "reply");

	if (json_get_integer(entry, "v", 0) != ENTRY_VERSION || !reply ||
	    !json_member_is(entry, "sha256", checksum(key, reply).text))
		return NULL;
	futimens(fd, NULL);
	return json_take(entry, "reply");
}

static bool warn_once(struct cache *cache, const char *loss, const struct error *why)
{
	if (!cache->has_warned)
		log_warn("the cache %s %s: %s", cache->path, loss, why->text);
	cache->has_warned = true;
	return false;
}

/* There is no fsync: an entry that a power cut damages fails its checksum. */
static int write_entry(const struct cache *cache, const char *key, const char *text,
		       struct error *why)
{
	AUTO_FREE char *dir = xstrndup(key, CACHE_SHARD_LENGTH), *name = entry_name(key);
	AUTO_FREE char *draft = xasprintf("%s" CACHE_DRAFT_INFIX "%s", key, random_id().text);
	bool has_shard = mkdirat(cache->fd, dir, cache->mode) == 0 || errno == EEXIST;
	AUTO_CLOSE int shard = has_shard ? cache_open_shard(cache, key) : -1;

	if (shard < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "%s", dir);
	int status = write_new(shard, draft, cache->mode & 0666, text, why);

	if (status == 0 && renameat(shard, draft, shard, name) < 0)
		status = error_sys(why, FAULT_WRITE_FAILED, "%s/%s", dir, name);
	if (status < 0)
		unlinkat(shard, draft, 0);
	return status;
}

bool cache_put(struct cache *cache, const char *key, const cJSON *reply)
{
	AUTO_JSON cJSON *entry = cJSON_CreateObject();
	AUTO_BUF struct buf text = { 0 };
	struct error why;

	json_add_integer(entry, "v", ENTRY_VERSION);
	json_add_string(entry, "sha256", checksum(key, reply).text);
	json_add_borrowed(entry, "reply", reply);
	json_write(&text, entry);
	buf_putc(&text, '\n');
	return write_entry(cache, key, text.data, &why) == 0 ||
	       warn_once(cache, "takes no new replies", &why);
}

bool cache_remove(struct cache *cache, const char *key)
{
	AUTO_FREE char *name = entry_name(key);
	AUTO_CLOSE int shard = cache_open_shard(cache, key);
	struct error why;

	if ((shard >= 0 && unlinkat(shard, name, 0) == 0) || errno == ENOENT)
		return true;
	error_sys(&why, FAULT_WRITE_FAILED, "%s", name);
	return warn_once(cache, "keeps replies that led to a failure", &why);
}

void cache_note_in_result(const struct cache *cache, const struct strings *keys, cJSON *result)
{
	cJSON *note = json_add_object(result, "cache");

	json_add(note, "folder", json_from_bytes(cache->path, strlen(cache->path)));
	cJSON *list = json_add_array(note, "keys");

	for (size_t i = 0; i < keys->count; i++)
		json_add_string(list, NULL, keys->items[i]);
}

void cache_keys_of_result(const cJSON *result, struct strings *keys)
{
	JSON_EACH(key, json_get(json_get(result, "cache"), "keys"))
		if (text_equal(cache_after_digits(json_string(key) ?: "", CACHE_KEY_LENGTH), ""))
			strings_add(keys, json_string(key));
}

bool cache_reject_result(const cJSON *result)
{
	const char *dir = json_get_string(json_get(result, "cache"), "folder");
	AUTO_STRINGS struct strings keys = { 0 };
	AUTO_CACHE struct cache cache = { 0 };
	struct error why;
	bool is_clean = true;

	if (!dir)
		return true;
	if (cache_open(&cache, dir, &why) < 0) {
		log_warn("cannot take the rejected replies out of the cache %s", why.text);
		return false;
	}
	cache_keys_of_result(result, &keys);
	for (size_t i = 0; i < keys.count; i++)
		is_clean = cache_remove(&cache, keys.items[i]) && is_clean;
	return is_clean;
}
