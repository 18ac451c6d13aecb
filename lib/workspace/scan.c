#include "workspace/scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"

#define GIB (INT64_C(1) << 30)
#define FILE_MAX GIB
#define IGNORED_FILE_MAX ((int64_t)(100 * MIB))
#define COPIED_OBJECTS_MAX GIB
/* Once a tree is this large, only small ignored files are stored. */
#define LARGE_TREE (2 * GIB)
/* A file above this has a pack of its own, which can be a reflink and is pruned by itself. */
#define SMALL_MAX ((int64_t)(256 * KIB))
#define MS_NS INT64_C(1000000)
#define SECOND_NS (SECOND_MS * MS_NS)
enum { DEPTH_MAX = 256, LEFT_OUT_NAMED_MAX = 1000 };

struct walk {
	struct scan *scan;
	struct buf path;
	bool rereads;
	int64_t started_ns, settles_at_ns;
	int64_t tree_bytes, object_bytes;

	int64_t pack, pack_size; /* the one that small files share; its size includes `pending` */
	int pack_fd;
	struct buf pending;
	struct strings packs; /* all that were made */
};

/* Where an entry is. */
struct place {
	int dir;
	const char *name;
	int depth;
	bool is_generated, is_in_repository, is_in_objects;
};

static int64_t nanoseconds(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec);
}

/* The clock that the kernel stamps files with. */
static int64_t file_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return nanoseconds(now);
}

static struct tree_node node_of(const struct stat *status)
{
	return (struct tree_node){ .size = status->st_size,
				   .inode = (int64_t)status->st_ino,
				   .mtime_ns = nanoseconds(status->st_mtim),
				   .ctime_ns = nanoseconds(status->st_ctim),
				   .mode = status->st_mode,
				   .uid = status->st_uid,
				   .gid = status->st_gid };
}

static void share_place(struct tree_node *node, const struct tree_node *base)
{
	node->pack = base->pack;
	node->offset = base->offset;
	node->size = base->size;
	node->attributes_size = base->attributes_size;
	node->flags |= base->flags & NODE_LINKED;
}

/* Writing packs. */

static int report_full(const struct walk *walk, struct error *why)
{
	return error_sys(why, FAULT_WRITE_FAILED, "cannot write in %s", walk->scan->store->dir);
}

static struct pack_name name_new_pack(struct walk *walk, int64_t *pack)
{
	*pack = (int64_t)(random_bits() >> 1) ?: 1;
	strings_add(&walk->packs, tree_pack_name(*pack).text);
	return tree_pack_name(*pack);
}

static int make_pack(struct walk *walk, int64_t *pack)
{
	return openat(walk->scan->store->packs_fd, name_new_pack(walk, pack).text,
		      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static int flush(struct walk *walk, struct error *why)
{
	if (io_write(walk->pack_fd, buf_text(&walk->pending), walk->pending.length, why) < 0)
		return error_prefix(why, "cannot write in %s", walk->scan->store->dir);
	buf_truncate(&walk->pending, 0);
	return 0;
}

static bool stored_is(const struct walk *walk, const struct tree_node *base,
		      int (*read)(struct tree_store *, const struct tree_node *, struct buf *,
				  struct error *),
		      const struct buf *bytes)
{
	AUTO_BUF struct buf stored = { 0 };
	struct error ignored;

	return read(walk->scan->store, base, &stored, &ignored) == 0 &&
	       stored.length == bytes->length &&
	       memcmp(stored.data, buf_text(bytes), bytes->length) == 0;
}

static int store_bytes(struct walk *walk, struct tree_node *node, const struct tree_node *base,
		       const struct buf *bytes, const struct buf *attributes, struct error *why)
{
	node->size = (int64_t)bytes->length;
	if (base->size == node->size && stored_is(walk, base, tree_read, bytes) &&
	    stored_is(walk, base, tree_read_attributes, attributes)) {
		share_place(node, base);
		return 0;
	}
	if (walk->pack_fd < 0 && (walk->pack_fd = make_pack(walk, &walk->pack)) < 0)
		return report_full(walk, why);
	node->pack = walk->pack;
	node->offset = walk->pack_size;
	node->attributes_size = (uint16_t)attributes->length;
	buf_append(&walk->pending, buf_text(bytes), bytes->length);
	buf_append(&walk->pending, buf_text(attributes), attributes->length);
	walk->pack_size += node->size + node->attributes_size;
	return walk->pending.length > (size_t)SMALL_MAX ? flush(walk, why) : 0;
}

static int store_large_file(struct walk *walk, struct tree_node *node, const struct tree_node *base,
			    int fd, const struct buf *attributes, struct error *why)
{
	if (base->size == node->size && stored_is(walk, base, tree_read_attributes, attributes) &&
	    !(base->flags & NODE_LINKED) && tree_matches_file(walk->scan->store, base, fd)) {
		share_place(node, base);
		return 0;
	}
	AUTO_CLOSE int pack = make_pack(walk, &node->pack);

	if (pack < 0)
		return report_full(walk, why);
	node->size = ioctl(pack, FICLONE, fd) == 0 ? lseek(pack, 0, SEEK_END) :
						     tree_copy_bytes(fd, 0, node->size, pack);
	node->attributes_size = (uint16_t)attributes->length;
	if (node->size < 0 ||
	    pwrite(pack, buf_text(attributes), attributes->length, node->size) !=
		    node->attributes_size ||
	    (walk->scan->is_durable && fdatasync(pack) < 0))
		return report_full(walk, why);
	walk->scan->bytes_stored += node->size;
	return interrupt_check(why);
}

static bool link_object(struct walk *walk, struct tree_node *node, const struct tree_node *base,
			int fd)
{
	AUTO_FREE char *opened = xasprintf("/proc/self/fd/%d", fd);
	int64_t pack;

	if (base->flags & NODE_LINKED && base->inode == node->inode && base->size == node->size) {
		share_place(node, base);
		return true;
	}
	if (linkat(AT_FDCWD, opened, walk->scan->store->packs_fd, name_new_pack(walk, &pack).text,
		   AT_SYMLINK_FOLLOW) < 0)
		return false;
	share_place(node,
		    &(struct tree_node){ .pack = pack, .size = node->size, .flags = NODE_LINKED });
	return true;
}

/* Reading files. */

static void read_attributes(int fd, struct buf *attributes)
{
	char names[4 * KIB], value[16 * KIB];
	ssize_t length = flistxattr(fd, names, sizeof names);

	for (const char *name = names; name - names < length; name += strlen(name) + 1) {
		if (!text_after(name, "user.") && !text_after(name, "system."))
			continue;
		ssize_t got = fgetxattr(fd, name, value, sizeof value);
		uint16_t size = (uint16_t)got;

		if (got < 0 || attributes->length + strlen(name) + 3 + size > UINT16_MAX)
			continue;
		buf_append(attributes, name, strlen(name) + 1);
		buf_append(attributes, &size, sizeof size);
		buf_append(attributes, value, size);
	}
}

/* A tool must not be able to hide its work with chmod. So if the owner lacks a right that we need,
 * this adds it, and returns true for the caller to put the mode back. */
static bool add_rights(const struct place *place, const struct tree_node *node, mode_t rights)
{
	uid_t user = (node->mode & rights) == rights ? 0 : geteuid();

	return user != 0 && user == node->uid &&
	       fchmodat(place->dir, place->name, (node->mode | rights) & ALLPERMS,
			AT_SYMLINK_NOFOLLOW) == 0;
}

static int open_entry(const struct place *place, const struct tree_node *node)
{
	AUTO_CLOSE int fd = openat(place->dir, place->name,
				   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC |
					   (S_ISDIR(node->mode) ? O_DIRECTORY : 0));
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	errno = ENOENT;
	return (status.st_mode ^ node->mode) & S_IFMT ? -1 : TAKE_FD(fd);
}

static void name_left_out(const struct walk *walk, const char *reason)
{
	cJSON *list = walk->scan->left_out;

	if (!list || cJSON_GetArraySize(list) >= LEFT_OUT_NAMED_MAX)
		return;
	cJSON *entry = json_add_object(list, NULL);

	json_add(entry, "path", json_from_bytes(walk->path.data, walk->path.length));
	json_add_string(entry, "reason", reason);
}

/* After a failure to open or read an entry. */
static int skip_unreadable(struct walk *walk, struct tree_node *node, struct error *why)
{
	if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot read %s", walk->path.data);
	if (errno == ENOENT) {
		*node = (struct tree_node){ 0 };
		return 0;
	}
	node->flags |= NODE_LEFT_OUT | NODE_UNREADABLE;
	name_left_out(walk, "unreadable");
	return 0;
}

static int store_file(struct walk *walk, const struct place *place, struct tree_node *node,
		      const struct tree_node *base, struct error *why)
{
	AUTO_BUF struct buf bytes = { 0 }, attributes = { 0 };
	bool was_locked = add_rights(place, node, S_IRUSR);
	AUTO_CLOSE int fd = open_entry(place, node);

	if (fd < 0)
		return skip_unreadable(walk, node, why);
	if (was_locked)
		fchmod(fd, node->mode & ALLPERMS);
	read_attributes(fd, &attributes);
	if (node->size > SMALL_MAX) {
		if (place->is_in_objects && walk->object_bytes > COPIED_OBJECTS_MAX &&
		    link_object(walk, node, base, fd))
			return 0;
		return store_large_file(walk, node, base, fd, &attributes, why);
	}
	for (ssize_t got = 1; got > 0 && bytes.length < (size_t)node->size;) {
		size_t left = (size_t)node->size - bytes.length;

		if ((got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(&bytes, left), left))) < 0)
			return skip_unreadable(walk, node, why);
		buf_advance(&bytes, (size_t)got);
	}
	return store_bytes(walk, node, base, &bytes, &attributes, why);
}

static int store_link(struct walk *walk, const struct place *place, struct tree_node *node,
		      const struct tree_node *base, struct error *why)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(place->dir, place->name, target, sizeof target);

	if (length < 0)
		return skip_unreadable(walk, node, why);
	return store_bytes(walk, node, base, &(struct buf){ target, (size_t)length },
			   &(struct buf){ 0 }, why);
}

/* What is left out. */

static int ask_if_ignored(const struct walk *walk)
{
	const struct scan *scan = walk->scan;

	return scan->is_ignored ? scan->is_ignored(scan->context, walk->path.data) : -1;
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && !text_equal(name, *names))
		names++;
	return *names;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool is_generated_dir(const struct walk *walk, const struct place *place,
			     const struct strings *entries)
{
	bool is_certain = is_among(place->name, NAMES("node_modules", "__pycache__", ".pnpm-store",
						      "bower_components", ".tox", ".nox")) ||
			  strings_contain(entries, "CACHEDIR.TAG") ||
			  strings_contain(entries, "pyvenv.cfg");

	if (is_certain)
		return ask_if_ignored(walk) != 0;
	/* People also keep their own work under these names, so git has to agree. */
	return is_among(place->name,
			NAMES("build", "_build", ".build", "dist", "target", "obj", "vendor",
			      "deps", "Pods", ".gradle", ".next", ".nuxt", ".cache", ".zig-cache",
			      ".stack-work", "dist-newstyle")) &&
	       ask_if_ignored(walk) > 0;
}

static bool leaves_out(struct walk *walk, const struct place *place, const struct tree_node *node,
		       const struct tree_node *base)
{
	const struct scan *scan = walk->scan;

	if (place->is_in_repository || (scan->wanted && table_get(scan->wanted, walk->path.data)))
		return false;
	if (place->is_generated)
		return true;
	if (scan->follows_base && S_ISREG(base->mode))
		return node->size > FILE_MAX ||
		       (base->flags & NODE_LEFT_OUT && node->size > SMALL_MAX);
	int64_t ignored_max = walk->tree_bytes > LARGE_TREE ? SMALL_MAX : IGNORED_FILE_MAX;

	if (node->size <= FILE_MAX && (node->size <= ignored_max || ask_if_ignored(walk) <= 0))
		return false;
	name_left_out(walk, "size");
	return true;
}

/* The walk. */

static int scan_file(struct walk *walk, const struct place *place, struct tree_node *node,
		     const struct tree_node *base, struct error *why)
{
	/* Some file systems count only in whole seconds, or in two. */
	int64_t settles_at = node->ctime_ns + (node->ctime_ns % SECOND_NS ? 1 : 2 * SECOND_NS);

	if (S_ISREG(node->mode) && leaves_out(walk, place, node, base)) {
		node->flags |= NODE_LEFT_OUT;
		if (settles_at < walk->started_ns + 3 * SECOND_NS)
			walk->settles_at_ns = MAX(walk->settles_at_ns, settles_at);
		return 0;
	}
	if (settles_at > walk->started_ns)
		node->flags |= NODE_RECENT;
	walk->tree_bytes += place->is_in_repository ? 0 : node->size;
	walk->object_bytes += place->is_in_objects ? node->size : 0;
	walk->scan->file_count += !place->is_in_repository;
	if (!walk->rereads && base->mode == node->mode && tree_same_version(base, node) &&
	    !(base->flags & (NODE_LEFT_OUT | NODE_RECENT))) {
		share_place(node, base);
		return 0;
	}
	return (S_ISLNK(node->mode) ? store_link : store_file)(walk, place, node, base, why);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int read_names(int dir, struct strings *names)
{
	_Alignas(struct dirent64) char entries[32 * KIB];
	ssize_t length;

	while ((length = getdents64(dir, entries, sizeof entries)) > 0)
		for (const char *at = entries; at < entries + length;) {
			const struct dirent64 *entry = (const void *)at;

			if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
				strings_add(names, entry->d_name);
			at += entry->d_reclen;
		}
	if (names->count > 0)
		qsort(names->items, names->count, sizeof *names->items, compare_names);
	return length < 0 ? -1 : 0;
}

static int scan_entry(struct walk *walk, const struct place *place, const struct tree_node *base,
		      struct tree_node *node, struct error *why);

static int scan_entries(struct walk *walk, const struct place *outer, const struct strings *names,
			const struct tree_node *base, struct buf *listing, struct error *why)
{
	AUTO_TREE_LISTING struct tree_listing old = { 0 };
	size_t path_length = walk->path.length;

	/* A base that is damaged only saves no work. */
	tree_listing_open(&old, walk->scan->store, base, &(struct error){ 0 });
	for (size_t i = 0; i < names->count; i++) {
		struct place place = *outer;
		struct tree_node node, absent = { 0 };

		place.name = names->items[i];
		place.is_in_repository |= !place.is_generated && text_equal(place.name, ".git");
		place.is_in_objects |= place.is_in_repository && text_equal(place.name, "objects");
		while (old.name && strcmp(old.name, place.name) < 0)
			tree_listing_advance(&old);
		buf_putc(&walk->path, '/');
		buf_puts(&walk->path, place.name);
		if (scan_entry(walk, &place, text_equal(old.name, place.name) ? &old.node : &absent,
			       &node, why) < 0)
			return -1;
		buf_truncate(&walk->path, path_length);
		if (node.mode)
			tree_listing_append(listing, place.name, &node);
	}
	return 0;
}

static int scan_dir(struct walk *walk, const struct place *place, struct tree_node *node,
		    const struct tree_node *base, struct error *why)
{
	AUTO_STRINGS struct strings names = { 0 };
	AUTO_BUF struct buf listing = { 0 }, attributes = { 0 };
	bool was_locked = add_rights(place, node, S_IRUSR | S_IXUSR);
	AUTO_CLOSE int fd = open_entry(place, node);
	struct place inner = *place;

	if (fd < 0 || read_names(fd, &names) < 0)
		return skip_unreadable(walk, node, why);
	inner.dir = fd;
	inner.depth++;
	if (walk->scan->follows_base && S_ISDIR(base->mode))
		inner.is_generated = base->flags & NODE_GENERATED;
	else if (place->depth > 0 && !place->is_generated && !place->is_in_repository &&
		 (inner.is_generated = is_generated_dir(walk, place, &names)))
		name_left_out(walk, "generated");
	int status = scan_entries(walk, &inner, &names, base, &listing, why);

	if (was_locked)
		fchmod(fd, node->mode & ALLPERMS);
	read_attributes(fd, &attributes);
	node->inode = node->mtime_ns = node->ctime_ns = 0;
	node->flags = inner.is_generated ? NODE_GENERATED : 0;
	return status < 0 ? -1 : store_bytes(walk, node, base, &listing, &attributes, why);
}

static int scan_entry(struct walk *walk, const struct place *place, const struct tree_node *base,
		      struct tree_node *node, struct error *why)
{
	struct stat status;

	*node = (struct tree_node){ 0 };
	if (strings_contain(walk->scan->excluded, walk->path.data))
		return 0;
	if (fstatat(place->dir, place->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return skip_unreadable(walk, node, why);
	*node = node_of(&status);
	node->flags = place->is_generated ? NODE_GENERATED : 0;
	if (S_ISDIR(node->mode)) {
		errno = ENAMETOOLONG;
		return place->depth < DEPTH_MAX ? scan_dir(walk, place, node, base, why) :
						  skip_unreadable(walk, node, why);
	}
	if (!S_ISREG(node->mode) && !S_ISLNK(node->mode)) {
		*node = (struct tree_node){ .mode = node->mode, node->uid, node->gid, node->flags };
		return 0;
	}
	int result = scan_file(walk, place, node, base, why);

	walk->scan->has_links |= node->flags & NODE_LINKED;
	return result;
}

static bool is_on_tmpfs(const char *path)
{
	struct statfs system;

	return statfs(path, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

static int finish_packs(struct walk *walk, struct error *why)
{
	if (walk->pack_fd >= 0 && flush(walk, why) < 0)
		return -1;
	if (walk->scan->is_durable && ((walk->pack_fd >= 0 && fdatasync(walk->pack_fd) < 0) ||
				       fsync(walk->scan->store->packs_fd) < 0))
		return report_full(walk, why);
	walk->scan->bytes_stored += walk->pack_size;
	return 0;
}

int scan_tree(struct scan *scan, const char *path, const struct tree_node *base,
	      struct tree_node *tree, struct error *why)
{
	AUTO_FREE char *parent = xstrndup(path, (size_t)(basename(path) - path));
	AUTO_CLOSE int dir = tree_open_dir(parent);
	struct walk walk = {
		.scan = scan,
		.rereads = scan->rereads || (scan->distrusts_tmpfs && is_on_tmpfs(path)),
		.started_ns = file_clock_ns(),
		.pack_fd = -1,
	};
	const struct place top = { dir, basename(path), .is_in_repository = scan->is_repository };

	*tree = (struct tree_node){ 0 };
	if (dir < 0 && errno != ENOENT && errno != ENOTDIR)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot read %s", parent);
	buf_puts(&walk.path, path);
	int status = dir < 0 ? 0 : scan_entry(&walk, &top, base, tree, why);

	if (status == 0)
		status = finish_packs(&walk, why);
	for (size_t i = 0; status < 0 && i < walk.packs.count; i++)
		unlinkat(scan->store->packs_fd, walk.packs.items[i], 0);
	/* Only its times can tell that a file which is left out has changed. So the next write must
	 * get a later time. */
	while (status == 0 && !scan->follows_base && file_clock_ns() < walk.settles_at_ns)
		poll(NULL, 0, 1);
	close_fd(&walk.pack_fd);
	strings_release(&walk.packs);
	buf_release(&walk.pending);
	buf_release(&walk.path);
	return status;
}
