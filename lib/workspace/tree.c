#include "workspace/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "workspace/git_index.h"

#define CHUNK (64 * KIB)
#define INDEX_MAX ((int64_t)(256 * MIB))

_Static_assert(sizeof(struct tree_node) == 64, "nodes are stored, and have no padding");

/* Anyone can make a directory in /var/tmp, so this checks that it is ours. */
static char *find_dir_apart(const char *state, bool creates, struct error *why)
{
	AUTO_FREE char *dir = xasprintf("/var/tmp/agentpipe-%u-%.16s", geteuid(),
					digest_of(state, strlen(state)).text);
	struct stat status;

	if ((creates && mkdir(dir, 0700) < 0 && errno != EEXIST) || lstat(dir, &status) < 0)
		error_sys(why, FAULT_WRITE_FAILED, "cannot open %s", dir);
	else if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || status.st_mode & 077)
		error_set(why, FAULT_WRITE_FAILED, "%s is not a private directory of yours", dir);
	else
		return TAKE(dir);
	return NULL;
}

int tree_store_open(struct tree_store *store, enum tree_store_place place, struct error *why)
{
	AUTO_FREE char *state = path_user_dir(USER_STATE);
	bool is_in_state = place == STORE_IN_STATE || place == STORE_IN_STATE_IF_PRESENT;
	bool creates = place == STORE_IN_STATE || place == STORE_APART;

	if (!state)
		return error_set(why, FAULT_BAD_CONFIG,
				 "there is no directory for snapshots; set HOME or XDG_STATE_HOME");
	*store = (struct tree_store){ .lock_fd = -1, .packs_fd = -1 };
	store->dir =
		is_in_state ? path_join(state, "snapshots") : find_dir_apart(state, creates, why);
	if (!store->dir)
		return -1;
	AUTO_FREE char *packs = path_join(store->dir, "packs");
	AUTO_FREE char *lock = path_join(store->dir, "lock");

	if (creates && file_make_dirs(packs, 0700, why) < 0)
		return -1;
	store->packs_fd = open(packs, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	store->lock_fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (store->packs_fd < 0 || store->lock_fd < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot open %s", store->dir);
	return 0;
}

void tree_store_close(struct tree_store *store)
{
	if (!store->dir)
		return;
	for (size_t i = 0; i < COUNT_OF(store->open_packs); i++)
		if (store->open_packs[i].pack)
			close_fd(&store->open_packs[i].fd);
	close_fd(&store->lock_fd);
	close_fd(&store->packs_fd);
	free(store->dir);
	*store = (struct tree_store){ 0 };
}

/* Each name locks one byte of an empty file, so that no lock leaves a file to be removed. */
static off_t byte_of(const char *name)
{
	uint64_t hash = 0;

	for (; *name; name++)
		hash = hash_mix(hash, (unsigned char)*name);
	return (off_t)(hash >> 2);
}

int tree_store_lock(const struct tree_store *store, const char *name, enum lock_kind kind,
		    int64_t deadline, struct error *why)
{
	return lock_take(store->lock_fd, store->dir,
			 (struct lock){ kind, byte_of(name), 1, deadline }, why);
}

void tree_store_unlock(const struct tree_store *store, const char *name)
{
	fcntl(store->lock_fd, F_SETLK,
	      &(struct flock){ .l_type = F_UNLCK, .l_start = byte_of(name), .l_len = 1 });
}

bool tree_store_is_locked(const struct tree_store *store, const char *name, int64_t deadline)
{
	int got = tree_store_lock(store, name, LOCK_READER, deadline, &(struct error){ 0 });

	tree_store_unlock(store, name);
	return got <= 0;
}

struct pack_name tree_pack_name(int64_t pack)
{
	struct pack_name name;

	snprintf(name.text, sizeof name.text, "%016" PRIx64, (uint64_t)pack);
	return name;
}

/* The descriptor is the store's, and lasts until the next call. */
static int open_pack(struct tree_store *store, int64_t pack)
{
	__auto_type slot = &store->open_packs[(uint64_t)pack % COUNT_OF(store->open_packs)];

	if (slot->pack && slot->pack != pack)
		close_fd(&slot->fd);
	if (slot->pack != pack)
		slot->fd = openat(store->packs_fd, tree_pack_name(pack).text, O_RDONLY | O_CLOEXEC);
	slot->pack = pack;
	return pack ? slot->fd : -1;
}

static bool read_exactly(int fd, char *into, size_t length, int64_t offset)
{
	for (ssize_t got; length > 0; into += got, offset += got, length -= (size_t)got)
		if ((got = TEMP_FAILURE_RETRY(pread(fd, into, length, offset))) <= 0)
			return false;
	return true;
}

static int report_damage(const struct tree_store *store, const struct tree_node *node,
			 struct error *why)
{
	if (node->flags & NODE_LEFT_OUT)
		return error_set(why, FAULT_BAD_INPUT, "the snapshot left it out");
	return error_set(why, FAULT_BAD_INPUT, "%s/packs/%s is missing or damaged", store->dir,
			 tree_pack_name(node->pack).text);
}

static int read_part(struct tree_store *store, const struct tree_node *node, int64_t start,
		     int64_t size, struct buf *into, struct error *why)
{
	buf_append(into, "", 0);
	if (node->flags & NODE_LEFT_OUT || size < 0)
		return report_damage(store, node, why);
	/* In pieces, so that a damaged size cannot take all memory. */
	for (int64_t done = 0; done < size;) {
		size_t length = MIN((size_t)(size - done), 16 * MIB);

		if (!read_exactly(open_pack(store, node->pack), buf_reserve(into, length), length,
				  node->offset + start + done))
			return report_damage(store, node, why);
		buf_advance(into, length);
		done += (int64_t)length;
	}
	return 0;
}

int tree_read(struct tree_store *store, const struct tree_node *node, struct buf *bytes,
	      struct error *why)
{
	return read_part(store, node, 0, node->size, bytes, why);
}

int tree_read_attributes(struct tree_store *store, const struct tree_node *node,
			 struct buf *attributes, struct error *why)
{
	return read_part(store, node, node->size, node->attributes_size, attributes, why);
}

int64_t tree_copy_bytes(int from, int64_t offset, int64_t size, int to)
{
	char chunk[CHUNK];
	int64_t done = 0;

	for (ssize_t got; done < size; done += got) {
		got = TEMP_FAILURE_RETRY(
			pread(from, chunk, MIN(CHUNK, (size_t)(size - done)), offset + done));
		if (got < 0)
			return -1;
		if (got == 0)
			break;
		if (!chunk[0] && memcmp(chunk, chunk + 1, (size_t)got - 1) == 0)
			continue;
		for (ssize_t put = 0, more; put < got; put += more)
			if ((more = TEMP_FAILURE_RETRY(
				     pwrite(to, chunk + put, (size_t)(got - put), done + put))) < 0)
				return -1;
	}
	return ftruncate(to, done) < 0 ? -1 : done;
}

int tree_extract(struct tree_store *store, const struct tree_node *node, int fd, struct error *why)
{
	int from = open_pack(store, node->pack);
	int64_t copied = from < 0 ? 0 : tree_copy_bytes(from, node->offset, node->size, fd);

	if (copied < 0)
		return error_set(why, FAULT_WRITE_FAILED, "%s", strerror(errno));
	return copied == node->size ? 0 : report_damage(store, node, why);
}

static bool matches(struct tree_store *store, const struct tree_node *node, int fd, int64_t offset,
		    int64_t size)
{
	char ours[CHUNK], theirs[CHUNK];

	for (int64_t done = 0; done < size; done += (int64_t)CHUNK) {
		size_t length = MIN(CHUNK, (size_t)(size - done));

		if (!read_exactly(open_pack(store, node->pack), ours, length,
				  node->offset + done) ||
		    !read_exactly(fd, theirs, length, offset + done) ||
		    memcmp(ours, theirs, length) != 0)
			return false;
	}
	return true;
}

bool tree_matches_file(struct tree_store *store, const struct tree_node *node, int fd)
{
	return matches(store, node, fd, 0, node->size);
}

static bool is_plain_name(const char *name)
{
	return *name && !strchr(name, '/') && !text_equal(name, ".") && !text_equal(name, "..");
}

/* The first call, with `next` at 0, gives the first entry. */
void tree_listing_advance(struct tree_listing *listing)
{
	const char *entry = buf_text(&listing->bytes) + listing->next;

	listing->name = NULL;
	listing->node = (struct tree_node){ 0 };
	if (listing->next + sizeof listing->node >= listing->bytes.length)
		return;
	memcpy(&listing->node, entry, sizeof listing->node);
	listing->name = entry + sizeof listing->node;
	listing->next += sizeof listing->node + strlen(listing->name) + 1;
}

int tree_listing_open(struct tree_listing *listing, struct tree_store *store,
		      const struct tree_node *dir, struct error *why)
{
	if (!S_ISDIR(dir->mode) || dir->flags & NODE_LEFT_OUT)
		return 0;
	int status = tree_read(store, dir, &listing->bytes, why);

	for (tree_listing_advance(listing); listing->name && status == 0;
	     tree_listing_advance(listing))
		if (!is_plain_name(listing->name) || !listing->node.mode)
			status = report_damage(store, dir, why);
	if (status < 0)
		buf_release(&listing->bytes);
	listing->next = 0;
	tree_listing_advance(listing);
	return status;
}

void tree_listing_release(struct tree_listing *listing)
{
	buf_release(&listing->bytes);
}

void tree_listing_append(struct buf *bytes, const char *name, const struct tree_node *node)
{
	buf_append(bytes, node, sizeof *node);
	buf_append(bytes, name, strlen(name) + 1);
}

int tree_find(struct tree_store *store, const struct tree_node *root, const char *path,
	      struct tree_node *found, struct error *why)
{
	AUTO_FREE char *copy = xstrdup(path);
	char *rest;

	*found = *root;
	for (char *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		AUTO_TREE_LISTING struct tree_listing listing = { 0 };

		if (tree_listing_open(&listing, store, found, why) < 0)
			return -1;
		while (listing.name && !text_equal(listing.name, name))
			tree_listing_advance(&listing);
		*found = listing.node;
	}
	return 0;
}

bool tree_same_version(const struct tree_node *a, const struct tree_node *b)
{
	return a->inode == b->inode && a->size == b->size && a->mtime_ns == b->mtime_ns &&
	       a->ctime_ns == b->ctime_ns;
}

char *tree_identity(const struct tree_node *node)
{
	return xasprintf("%jd %jd %jd", (intmax_t)node->inode, (intmax_t)node->size,
			 (intmax_t)node->mtime_ns);
}

static bool same_place(const struct tree_node *a, const struct tree_node *b)
{
	return a->pack == b->pack && a->offset == b->offset && a->size == b->size;
}

static bool stage_the_same(struct tree_store *store, const struct tree_node *a,
			   const struct tree_node *b)
{
	AUTO_BUF struct buf one = { 0 }, other = { 0 };
	struct error ignored;

	return MAX(a->size, b->size) <= INDEX_MAX && tree_read(store, a, &one, &ignored) == 0 &&
	       tree_read(store, b, &other, &ignored) == 0 && git_index_same(&one, &other);
}

static bool same_bytes(struct tree_store *store, const struct tree_node *a,
		       const struct tree_node *b)
{
	if (a->size != b->size || a->attributes_size != b->attributes_size)
		return false;
	if (same_place(a, b))
		return true;
	AUTO_CLOSE int fd = fcntl(open_pack(store, b->pack), F_DUPFD_CLOEXEC, 0);

	return matches(store, a, fd, b->offset, a->size + a->attributes_size);
}

bool tree_same(struct tree_store *store, const char *path, const struct tree_node *a,
	       const struct tree_node *b)
{
	if (a->mode != b->mode || a->uid != b->uid || a->gid != b->gid)
		return false;
	if ((a->flags | b->flags) & NODE_LEFT_OUT)
		return tree_same_version(a, b);
	if (!S_ISREG(a->mode) && !S_ISLNK(a->mode))
		return true;
	return same_bytes(store, a, b) ||
	       (text_equal(basename(path), "index") && stage_the_same(store, a, b));
}

void tree_changes_release(struct tree_changes *changes)
{
	for (size_t i = 0; i < changes->count; i++)
		free(changes->items[i].path);
	free(changes->items);
	*changes = (struct tree_changes){ 0 };
}

int tree_compare(struct tree_store *store, const char *path, const struct tree_node *old,
		 const struct tree_node *new, struct tree_changes *changes, struct error *why)
{
	static const struct tree_node absent;
	AUTO_TREE_LISTING struct tree_listing a = { 0 }, b = { 0 };

	if (!tree_same(store, path, old, new))
		*PUSH(changes->items, changes->count) =
			(struct tree_change){ xstrdup(path), *old, *new };
	if (same_place(old, new))
		return 0;
	if (tree_listing_open(&a, store, old, why) < 0 ||
	    tree_listing_open(&b, store, new, why) < 0)
		return -1;
	while (a.name || b.name) {
		int order = !a.name ? 1 : !b.name ? -1 : strcmp(a.name, b.name);

		if (order != 0 || memcmp(&a.node, &b.node, sizeof a.node) != 0) {
			AUTO_FREE char *inner = path_join(path, order <= 0 ? a.name : b.name);

			if (tree_compare(store, inner, order <= 0 ? &a.node : &absent,
					 order >= 0 ? &b.node : &absent, changes, why) < 0)
				return -1;
		}
		if (order <= 0)
			tree_listing_advance(&a);
		if (order >= 0)
			tree_listing_advance(&b);
	}
	return 0;
}

/* The order of tree_compare, in which '/' comes before any other byte. */
static int compare_paths(const void *a, const void *b)
{
	const unsigned char *one = (const void *)((const struct tree_change *)a)->path;
	const unsigned char *other = (const void *)((const struct tree_change *)b)->path;

	while (*one && *one == *other)
		one++, other++;
	return (*one == '/' ? 1 : *one * 2) - (*other == '/' ? 1 : *other * 2);
}

void tree_changes_sort(struct tree_changes *changes)
{
	if (changes->count > 0)
		qsort(changes->items, changes->count, sizeof *changes->items, compare_paths);
}

static struct tree_change *find_change(const struct tree_changes *changes, const char *path)
{
	if (changes->count == 0)
		return NULL;
	return bsearch(&(struct tree_change){ (char *)path }, changes->items, changes->count,
		       sizeof *changes->items, compare_paths);
}

const struct tree_node *tree_changes_find_new(const struct tree_changes *changes, const char *path)
{
	const struct tree_change *found = find_change(changes, path);

	return found ? &found->new : NULL;
}

static struct tree_change take_change(struct tree_change *change)
{
	return (struct tree_change){ TAKE(change->path), change->old, change->new };
}

void tree_changes_merge(struct tree_store *store, struct tree_changes *changes,
			struct tree_changes *earlier)
{
	struct tree_changes merged = { 0 };

	tree_changes_sort(earlier);
	for (size_t i = 0; i < changes->count; i++) {
		struct tree_change *first = find_change(earlier, changes->items[i].path);

		if (first)
			first->new = changes->items[i].new;
		else
			*PUSH(merged.items, merged.count) = take_change(&changes->items[i]);
	}
	for (size_t i = 0; i < earlier->count; i++) {
		struct tree_change *change = &earlier->items[i];

		if (!tree_same(store, change->path, &change->old, &change->new))
			*PUSH(merged.items, merged.count) = take_change(change);
	}
	tree_changes_release(changes);
	tree_changes_release(earlier);
	tree_changes_sort(&merged);
	*changes = merged;
}

int tree_open_dir(const char *path)
{
	const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	AUTO_FREE char *copy = xstrdup(path);
	int dir = open("/", flags);
	char *rest;

	for (char *name = strtok_r(copy, "/", &rest); name && dir >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		AUTO_CLOSE int parent = dir;

		dir = openat(parent, name, flags);
	}
	return dir;
}
