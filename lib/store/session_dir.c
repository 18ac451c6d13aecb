#include "store/session_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define SUFFIX ".jsonl"
/* A path and a title, both with every byte escaped, fit. */
#define HEADER_MAX (32 * KIB)
enum { ID_MAX = 128 };

char *store_dir(struct error *why)
{
	AUTO_FREE char *state = path_user_dir(USER_STATE);

	if (!state)
		error_set(why, FAULT_BAD_CONFIG,
			  "there is no directory for sessions; set HOME or XDG_STATE_HOME");
	return state ? xasprintf("%s/sessions", state) : NULL;
}

static bool is_valid_id(const char *id)
{
	size_t length =
		strspn(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");

	return length > 0 && length <= ID_MAX && !id[length] && id[0] != '.' && id[0] != '-';
}

char *store_path(const char *id, struct error *why)
{
	if (!is_valid_id(id)) {
		error_set(why, FAULT_BAD_INVOCATION,
			  "'%s' is no session id, which is up to %d letters, digits, dots, _ and -",
			  id, ID_MAX);
		return NULL;
	}
	AUTO_FREE char *dir = store_dir(why);

	return dir ? xasprintf("%s/%s" SUFFIX, dir, id) : NULL;
}

static int latest_first(const void *a, const void *b)
{
	const struct store_entry *one = a, *other = b;

	if (one->changed.tv_sec != other->changed.tv_sec)
		return one->changed.tv_sec < other->changed.tv_sec ? 1 : -1;
	if (one->changed.tv_nsec != other->changed.tv_nsec)
		return one->changed.tv_nsec < other->changed.tv_nsec ? 1 : -1;
	return strcmp(one->id, other->id);
}

static void add_entry(struct store_listing *listing, const char *dir, int dir_fd, const char *name)
{
	const char *suffix = strrchr(name, '.');
	struct stat status;

	if (!text_equal(suffix, SUFFIX) || fstatat(dir_fd, name, &status, 0) < 0 ||
	    !S_ISREG(status.st_mode))
		return;
	AUTO_FREE char *id = xstrndup(name, (size_t)(suffix - name));

	if (is_valid_id(id))
		*PUSH(listing->entries, listing->count) =
			(struct store_entry){ TAKE(id), xasprintf("%s/%s", dir, name),
					      status.st_mtim, status.st_size };
}

int store_list(struct store_listing *listing, struct error *why)
{
	AUTO_FREE char *dir = store_dir(why);

	if (!dir)
		return -1;
	DIR *names = opendir(dir);

	if (!names)
		return errno == ENOENT ? 0 : error_sys(why, FAULT_BAD_CONFIG, "%s", dir);
	for (const struct dirent *each; (each = readdir(names));)
		add_entry(listing, dir, dirfd(names), each->d_name);
	closedir(names);
	if (listing->count > 0)
		qsort(listing->entries, listing->count, sizeof *listing->entries, latest_first);
	return 0;
}

void store_listing_release(struct store_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		free(listing->entries[i].id);
		free(listing->entries[i].path);
	}
	free(listing->entries);
	*listing = (struct store_listing){ 0 };
}

cJSON *store_read_header(int fd)
{
	char start[HEADER_MAX];
	struct error ignored;
	ssize_t length = pread(fd, start, sizeof start, 0);
	size_t skip = length >= 3 && memcmp(start, UTF8_BOM, 3) == 0 ? 3 : 0;
	const char *end = length > 0 ? memchr(start, '\n', (size_t)length) : NULL;
	AUTO_JSON cJSON *header = end ? json_parse(start + skip, (size_t)(end - start) - skip,
						   JSON_STRICT, &ignored) :
					NULL;

	return json_member_is(header, "type", "turn") ? TAKE(header) : NULL;
}

char *store_latest(const char *workspace, struct error *why)
{
	AUTO(store_listing_release) struct store_listing listing = { 0 };

	if (store_list(&listing, why) < 0)
		return NULL;
	for (size_t i = 0; i < listing.count; i++) {
		AUTO_CLOSE int fd = open(listing.entries[i].path, O_RDONLY | O_CLOEXEC);
		AUTO_JSON cJSON *header = fd < 0 ? NULL : store_read_header(fd);

		if (json_member_is(header, "workspace", workspace) &&
		    !json_get(header, "parent_session_id"))
			return TAKE(listing.entries[i].id);
	}
	error_set(why, FAULT_BAD_INVOCATION,
		  "%s has no session to continue; leave out --continue to start one", workspace);
	return NULL;
}
