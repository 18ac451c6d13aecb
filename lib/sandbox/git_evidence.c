#include "sandbox/git_evidence.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

enum { TRIES_MAX = 200, LEVELS_MAX = 3, HASH_DIGITS_MIN = 40 };

struct mapping {
	char *bytes; /* NULL unless the file is a regular one */
	size_t size;
};

static struct mapping map_file(const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return (struct mapping){ 0 };
	char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	return bytes == MAP_FAILED ? (struct mapping){ 0 } :
				     (struct mapping){ bytes, (size_t)status.st_size };
}

static void mapping_release(struct mapping *file)
{
	if (file->bytes)
		munmap(file->bytes, file->size);
}

/* In every version of the index, an entry starts with two times, the device and the inode. */
static bool index_has(const struct mapping *index, const struct stat *file)
{
	const uint32_t times[] = { htonl((uint32_t)file->st_ctim.tv_sec),
				   htonl((uint32_t)file->st_ctim.tv_nsec),
				   htonl((uint32_t)file->st_mtim.tv_sec),
				   htonl((uint32_t)file->st_mtim.tv_nsec) };
	const uint32_t inode = htonl((uint32_t)file->st_ino);
	const size_t inode_at = sizeof times + sizeof(uint32_t);
	const char *end = index->bytes + index->size;

	for (const char *at = index->bytes;
	     (at = memmem(at, (size_t)(end - at), times, sizeof times)); at++)
		if ((size_t)(end - at) >= inode_at + sizeof inode &&
		    memcmp(at + inode_at, &inode, sizeof inode) == 0)
			return true;
	return false;
}

/* A directory may be large and untracked, so files come first. */
static int files_first(const FTSENT **a, const FTSENT **b)
{
	return ((*a)->fts_info == FTS_D) - ((*b)->fts_info == FTS_D);
}

bool git_dir_tracks(const char *git_dir, const char *top)
{
	AUTO(mapping_release) struct mapping index = map_file(git_dir, "index");
	FTS *walk = index.bytes ? fts_open((char *[]){ (char *)top, NULL },
					   FTS_PHYSICAL | FTS_NOCHDIR, files_first) :
				  NULL;
	bool is_found = false;
	int tries = 0;

	for (FTSENT *file; walk && !is_found && tries < TRIES_MAX && (file = fts_read(walk));) {
		if (file->fts_level >= LEVELS_MAX)
			fts_set(walk, file, FTS_SKIP);
		if (file->fts_info == FTS_F && ++tries)
			is_found = index_has(&index, file->fts_statp);
	}
	if (walk)
		fts_close(walk);
	return is_found;
}

static bool file_has(const char *dir, const char *name, const char *hash)
{
	AUTO(mapping_release) struct mapping file = map_file(dir, name);

	return file.bytes && memmem(file.bytes, file.size, hash, strlen(hash));
}

/* Takes a line of packed-refs. A reflog starts with a hash of zeros, which proves nothing. */
static bool knows_ref(const char *source, char *line)
{
	const char *hash = strsep(&line, " ");
	size_t digits = strspn(hash, "0123456789abcdef");

	if (!line || digits < HASH_DIGITS_MIN || hash[digits] || strspn(hash, "0") == digits ||
	    !text_after(line, "refs/") || strstr(line, ".."))
		return false;
	const char *branch = strchr(text_after(line, "refs/remotes/") ?: "", '/');
	AUTO_FREE char *ref = branch ? xasprintf("refs/heads%s", branch) : xstrdup(line);
	AUTO_FREE char *log = xasprintf("logs/%s", ref);

	return file_has(source, ref, hash) || file_has(source, log, hash) ||
	       file_has(source, "packed-refs", hash);
}

bool git_dir_is_clone_of(const char *git_dir, const char *source)
{
	AUTO(mapping_release) struct mapping refs = map_file(git_dir, "packed-refs");
	AUTO_FREE char *lines = xstrndup(refs.bytes ?: "", MIN(refs.size, MIB));
	char *rest = lines;

	for (int tries = 0; rest && tries < TRIES_MAX; tries++)
		if (knows_ref(source, strsep(&rest, "\n")))
			return true;
	return false;
}
