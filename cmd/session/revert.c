#include "session/revert.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"

/* The directory in which a step works. Its owner can write it for as long as it is open. */
struct parent {
	char *path;
	int fd;
	mode_t locked_mode; /* to put back; 0 if the owner had every right */
};

/* An O_PATH descriptor cannot be given to fchmod. */
static int chmod_open(int fd, mode_t mode)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	return chmod(path, mode & ALLPERMS);
}

static void parent_release(struct parent *parent)
{
	if (parent->path && parent->locked_mode)
		chmod_open(parent->fd, parent->locked_mode);
	if (parent->path)
		close_fd(&parent->fd);
	free(parent->path);
	*parent = (struct parent){ 0 };
}

static char *parent_of(const char *path)
{
	return xstrndup(path, (size_t)(strrchr(path, '/') - path));
}

static int open_or_make(const char *path)
{
	int fd = tree_open_dir(path);

	if (fd >= 0 || errno != ENOENT)
		return fd;
	AUTO_FREE char *above = parent_of(path);
	AUTO_CLOSE int dir = open_or_make(above);

	return dir < 0 || mkdirat(dir, basename(path), 0777) < 0 ? -1 : tree_open_dir(path);
}

static int enter_parent(struct parent *parent, const char *path)
{
	AUTO_FREE char *dir = parent_of(path);
	struct stat status;

	if (text_equal(parent->path, dir) && parent->fd >= 0)
		return 0;
	parent_release(parent);
	parent->fd = open_or_make(dir);
	parent->path = TAKE(dir);
	if (parent->fd < 0 || fstat(parent->fd, &status) < 0)
		return -1;
	if (~status.st_mode & S_IRWXU && chmod_open(parent->fd, status.st_mode | S_IRWXU) == 0)
		parent->locked_mode = status.st_mode;
	unlinkat(parent->fd, REVERT_DRAFT, 0);
	return 0;
}

static int report_errno(struct error *why)
{
	return error_set(why, FAULT_WRITE_FAILED, "%s", strerror(errno));
}

static int set_metadata(struct tree_store *store, const struct tree_node *node, int fd,
			struct error *why)
{
	AUTO_BUF struct buf list = { 0 };
	uint16_t size;

	/* Only root may give a file away; for others it is simply theirs. */
	if (fchown(fd, node->uid, node->gid) < 0 && errno != EPERM && errno != EINVAL)
		return report_errno(why);
	if (tree_read_attributes(store, node, &list, why) < 0)
		return -1;
	/* The directory may have handed these down. */
	fremovexattr(fd, "system.posix_acl_access");
	fremovexattr(fd, "system.posix_acl_default");
	for (size_t at = 0, value; at < list.length; at = value + size) {
		value = at + strlen(list.data + at) + 1 + sizeof size;
		if (value > list.length)
			break;
		memcpy(&size, list.data + value - sizeof size, sizeof size);
		if (fsetxattr(fd, list.data + at, list.data + value, MIN(size, list.length - value),
			      0) < 0 &&
		    errno != ENOTSUP)
			return report_errno(why);
	}
	return fchmod(fd, node->mode & ALLPERMS) < 0 ? report_errno(why) : 0;
}

static int write_draft(struct tree_store *store, const struct tree_node *node, int dir,
		       struct error *why)
{
	AUTO_BUF struct buf target = { 0 };

	if (S_ISREG(node->mode)) {
		AUTO_CLOSE int fd =
			openat(dir, REVERT_DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		if (fd < 0)
			return report_errno(why);
		if (tree_extract(store, node, fd, why) < 0)
			return -1;
		return set_metadata(store, node, fd, why);
	}
	if (tree_read(store, node, &target, why) < 0)
		return -1;
	if (S_ISLNK(node->mode) ? symlinkat(target.data, dir, REVERT_DRAFT) < 0 :
				  mknodat(dir, REVERT_DRAFT, node->mode, 0) < 0 ||
					  fchmodat(dir, REVERT_DRAFT, node->mode & ALLPERMS,
						   AT_SYMLINK_NOFOLLOW) < 0)
		return report_errno(why);
	if (fchownat(dir, REVERT_DRAFT, node->uid, node->gid, AT_SYMLINK_NOFOLLOW) < 0 &&
	    errno != EPERM && errno != EINVAL)
		return report_errno(why);
	return 0;
}

/* The four passes. Each returns -1 if its step fails. */

typedef int revert_pass(struct tree_store *store, const struct tree_change *step,
			struct parent *parent, struct error *why);

static int unlock_dir(struct tree_store *store, const struct tree_change *step,
		      struct parent *parent, struct error *why)
{
	(void)store;
	(void)parent;
	(void)why;
	if (S_ISDIR(step->old.mode) && ~step->old.mode & S_IRWXU) {
		AUTO_CLOSE int fd = tree_open_dir(step->path);

		chmod_open(fd, step->old.mode | S_IRWXU);
	}
	return 0;
}

static int remove_old(struct tree_store *store, const struct tree_change *step,
		      struct parent *parent, struct error *why)
{
	bool is_dir = S_ISDIR(step->old.mode);

	(void)store;
	if (!step->old.mode || (is_dir == S_ISDIR(step->new.mode) && step->new.mode))
		return 0;
	if (is_dir) {
		AUTO_CLOSE int inside = tree_open_dir(step->path);

		unlinkat(inside, REVERT_DRAFT, 0);
	}
	if (enter_parent(parent, step->path) == 0 &&
	    unlinkat(parent->fd, basename(step->path), is_dir ? AT_REMOVEDIR : 0) == 0)
		return 0;
	return errno == ENOENT || errno == ENOTEMPTY ? 0 : report_errno(why);
}

static int write_new(struct tree_store *store, const struct tree_change *step,
		     struct parent *parent, struct error *why)
{
	const char *name = basename(step->path);

	if (!step->new.mode || (S_ISDIR(step->new.mode) && S_ISDIR(step->old.mode)))
		return 0;
	if (enter_parent(parent, step->path) < 0)
		return report_errno(why);
	if (S_ISDIR(step->new.mode))
		return mkdirat(parent->fd, name, 0700) < 0 && errno != EEXIST ? report_errno(why) :
										0;
	int status = write_draft(store, &step->new, parent->fd, why);

	if (status == 0 && renameat(parent->fd, REVERT_DRAFT, parent->fd, name) < 0)
		status = report_errno(why);
	if (status < 0)
		unlinkat(parent->fd, REVERT_DRAFT, 0);
	return status;
}

static int finish_dir(struct tree_store *store, const struct tree_change *step,
		      struct parent *parent, struct error *why)
{
	(void)parent;
	if (!S_ISDIR(step->new.mode))
		return 0;
	AUTO_CLOSE int place = tree_open_dir(step->path);
	AUTO_CLOSE int fd = place < 0 ? -1 : openat(place, ".", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? report_errno(why) : set_metadata(store, &step->new, fd, why);
}

int revert_files(struct tree_store *store, const struct tree_changes *steps, struct error *why)
{
	static revert_pass *const passes[] = { unlock_dir, remove_old, write_new, finish_dir };
	int failures = 0;

	for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
		AUTO(parent_release) struct parent parent = { 0 };

		for (size_t i = 0; i < steps->count; i++) {
			/* Every other pass takes a directory after its entries. */
			const struct tree_change *step =
				&steps->items[pass % 2 ? steps->count - 1 - i : i];

			if (interrupt_check(why) < 0)
				return -1;
			if (passes[pass](store, step, &parent, why) < 0) {
				log_warn("cannot restore %s: %s", step->path, why->text);
				failures++;
			}
		}
	}
	return failures;
}
