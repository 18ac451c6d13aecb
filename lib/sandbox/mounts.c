/* The namespaces tier: a root that holds only what the process may see. */
#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/internal.h"

#define NO_SUID_OR_DEVICES (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)

struct new_root {
	int fd;
	int *skeletons; /* empty file systems that hold mount points, and end up read-only */
	size_t skeleton_count;
	struct strings temp_skeletons; /* the directories of /tmp that have a tmpfs */
};

static int set_attributes(int mount, unsigned attributes, unsigned flags)
{
	struct mount_attr change = { .attr_set = attributes };

	return (int)syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | flags, &change,
			    sizeof change);
}

static int new_mount(const char *type, const char *key, const char *value, unsigned attributes)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);

	if (context < 0 ||
	    (key && syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, key, value, 0) < 0) ||
	    syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes);
}

static int new_skeleton(struct new_root *root)
{
	int skeleton = new_mount("tmpfs", "mode", "755", NO_SUID_OR_DEVICES);

	if (skeleton < 0)
		return -1;
	*PUSH(root->skeletons, root->skeleton_count) = skeleton;
	return dup(skeleton);
}

/* Takes the descriptor over. It may be -1. */
static int copy_opened(int opened, unsigned attributes)
{
	AUTO_CLOSE int source = opened;

	if (source < 0)
		return -1;
	AUTO_CLOSE int copy = (int)syscall(SYS_open_tree, source, "",
					   OPEN_TREE_CLONE | AT_EMPTY_PATH | AT_RECURSIVE);

	return copy < 0 || set_attributes(copy, attributes, AT_RECURSIVE) < 0 ? -1 : TAKE_FD(copy);
}

static int copy_mount(const char *path, unsigned attributes)
{
	return copy_opened(sandbox_open_planned(path), attributes);
}

/* The region's link as a mount, or -1. A tool may have replaced the link, but whatever it leads to
 * is resolved inside the sandbox. */
static int link_mount(const struct sandbox_region *region, const struct temp *temp)
{
	if (!region->link || !temp || !path_is_within(region->link, temp->path))
		return -1;
	AUTO_CLOSE int link = open(region->link, O_PATH | O_NOFOLLOW);
	struct stat status;

	if (fstat(link, &status) < 0 || !S_ISLNK(status.st_mode))
		return -1;
	return copy_opened(TAKE_FD(link), NO_SUID_OR_DEVICES | MOUNT_ATTR_RDONLY);
}

/* Follows no link: a tool could leave one in the temporary directory to redirect a mount. */
static int open_or_make(int dir, const char *name, mode_t type)
{
	int flags = O_PATH | O_NOFOLLOW | (type == S_IFDIR ? O_DIRECTORY : 0);
	int fd = openat(dir, name, flags);

	if (fd >= 0 || errno != ENOENT)
		return fd;
	int made = type == S_IFDIR ? mkdirat(dir, name, 0755) : mknodat(dir, name, 0644, 0);

	return made < 0 ? -1 : openat(dir, name, flags);
}

/* Opens a path of the new root, making what is missing. */
static int make_path(const struct new_root *root, const char *path, mode_t type)
{
	AUTO_FREE char *copy = xstrdup(path + 1);
	int at = dup(root->fd);

	for (char *rest = copy, *name; at >= 0 && (name = strsep(&rest, "/")) && name[0];) {
		AUTO_CLOSE int parent = at;

		at = text_equal(name, "..") ? -1 :
					      open_or_make(parent, name, rest ? S_IFDIR : type);
	}
	return at;
}

static int move_onto(int mount, int target)
{
	return (int)syscall(SYS_move_mount, mount, "", target, "",
			    MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

/* Takes the mount over. It may be -1, with errno set. */
static int attach(const struct new_root *root, int new, const char *path, struct error *why)
{
	AUTO_CLOSE int mount = new;
	struct stat status;
	AUTO_CLOSE int target = -1;

	if (mount >= 0 && fstat(mount, &status) == 0)
		target = make_path(root, path, status.st_mode & S_IFMT);
	if (target < 0 || move_onto(mount, target) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot mount %s", path);
	return 0;
}

/* Failure is safe to ignore, since a missing link only gives tools less access. */
static bool make_link(const struct new_root *root, const char *path, const char *target)
{
	const char *name = strrchr(path, '/') + 1;
	AUTO_FREE char *dir = xstrndup(path, (size_t)(name - path));
	AUTO_CLOSE int parent = make_path(root, dir, S_IFDIR);

	return parent >= 0 && symlinkat(target, parent, name) == 0;
}

static int add_devices(struct new_root *root, unsigned rights, struct error *why)
{
	static const char *const devices[] = { "/dev/null", "/dev/zero", "/dev/full", "/dev/random",
					       "/dev/urandom" };
	static const char *const links[][2] = {
		{ "/dev/fd", "/proc/self/fd" }, { "/dev/stdin", "fd/0" },
		{ "/dev/stdout", "fd/1" },	{ "/dev/stderr", "fd/2" },
		{ "/dev/ptmx", "pts/ptmx" },
	};
	unsigned usable = MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY;

	if (rights & RIGHT_OWN_CODE)
		return 0;
	if (attach(root, new_skeleton(root), "/dev", why) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (attach(root, copy_mount(devices[i], usable), devices[i], why) < 0)
			return -1;
	for (size_t i = 0; i < COUNT_OF(links); i++)
		make_link(root, links[i][0], links[i][1]);
	if (!(rights & RIGHT_WRITE))
		return 0;
	if (attach(root, copy_mount("/dev/tty", usable), "/dev/tty", why) < 0 ||
	    attach(root, new_mount("tmpfs", "size", "1g", NO_SUID_OR_DEVICES), "/dev/shm", why) < 0)
		return -1;
	return attach(root, new_mount("devpts", "ptmxmode", "666", MOUNT_ATTR_NOSUID), "/dev/pts",
		      why);
}

static int add_temp(struct new_root *root, const struct sandbox_job *job, struct error *why)
{
	static const char *const paths[] = { TEMP_MOUNT, "/tmp" };

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		if (attach(root, copy_mount(job->temp->path, NO_SUID_OR_DEVICES), paths[i], why) <
		    0)
			return -1;
		if (!(job->rights & RIGHT_WRITE))
			*PUSH(root->skeletons, root->skeleton_count) =
				make_path(root, paths[i], S_IFDIR);
	}
	return 0;
}

/* A workspace in /tmp/a/b gets an empty read-only mount at /tmp/a. Without it, the directories
 * above the workspace would be part of the temporary directory, and a write to ../x would seem to
 * work. */
static int add_temp_skeleton(struct new_root *root, const char *path, struct error *why)
{
	const char *below = text_after(path, "/tmp/");
	const char *end = below ? strchr(below, '/') : NULL;
	AUTO_FREE char *top = end ? xstrndup(path, (size_t)(end - path)) : xstrdup(path);

	if (!below || strings_contain(&root->temp_skeletons, top))
		return 0;
	strings_add(&root->temp_skeletons, top);
	return end ? attach(root, new_skeleton(root), top, why) : 0;
}

static int region_mount(struct new_root *root, const struct sandbox_region *region)
{
	struct stat status;

	if (region->access != ACCESS_NONE)
		return copy_mount(region->path,
				  NO_SUID_OR_DEVICES |
					  (region->access == ACCESS_READ ? MOUNT_ATTR_RDONLY : 0));
	if (lstat(region->path, &status) < 0)
		return -1;
	/* A device on a mount that forbids devices cannot be opened, even by root. */
	return S_ISDIR(status.st_mode) ?
		       new_skeleton(root) :
		       copy_mount("/dev/null", NO_SUID_OR_DEVICES | MOUNT_ATTR_RDONLY);
}

/* `own_tmp` is the temporary directory if that is mounted at /tmp, and else NULL. */
static int add_regions(struct new_root *root, const struct sandbox_view *view,
		       const struct temp *own_tmp, struct error *why)
{
	for (size_t i = 0; i < view->count; i++) {
		const struct sandbox_region *region = &view->regions[i];

		if (text_equal(region->path, "/"))
			continue;
		if (own_tmp && add_temp_skeleton(root, region->path, why) < 0)
			return -1;
		int mount = link_mount(region, own_tmp);

		if (mount < 0)
			mount = region_mount(root, region);
		if (mount < 0 && errno == ENOENT)
			continue;
		if (attach(root, mount, region->path, why) < 0)
			return -1;
	}
	return 0;
}

static bool is_mounted(const struct sandbox_view *view, const char *path)
{
	const struct sandbox_region *region = sandbox_view_find(view, path);

	return region && region->access != ACCESS_NONE;
}

/* Programs expect /bin to lead to /usr/bin, and the home directory to exist. */
static void add_expected_paths(const struct new_root *root, const struct sandbox *sandbox,
			       const struct sandbox_view *view)
{
	const char *dirs[] = { sandbox->workspace, sandbox->home };

	for (size_t i = 0; i < COUNT_OF(dirs); i++)
		if (dirs[i] && !is_mounted(view, dirs[i]))
			close(make_path(root, dirs[i], S_IFDIR));
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];

		if (rule->alias && !is_mounted(view, rule->alias) && is_mounted(view, rule->path))
			make_link(root, rule->alias, rule->path);
	}
}

static int prepare_old_root(const struct sandbox *sandbox, struct error *why)
{
	if (syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot mount a new root");
	if (sandbox->scratch_copy &&
	    syscall(SYS_mount, sandbox->scratch_copy, sandbox->repository, NULL, MS_BIND, NULL) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot mount the copy");
	return 0;
}

/* The new root lies on top of the old one, where our own paths do not see it until chroot. */
static int start_root(struct new_root *root, const struct sandbox_view *view, struct error *why)
{
	const struct sandbox_region *everything = sandbox_view_find(view, "/");
	AUTO_CLOSE int old = open("/", O_PATH);

	if ((root->fd = everything ? region_mount(root, everything) : new_skeleton(root)) < 0 ||
	    move_onto(root->fd, old) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot mount a new root");
	return 0;
}

static void root_release(struct new_root *root)
{
	for (size_t i = 0; i < root->skeleton_count; i++)
		close(root->skeletons[i]);
	free(root->skeletons);
	strings_release(&root->temp_skeletons);
	close_fd(&root->fd);
}

int sandbox_enter_mounts(const struct sandbox *sandbox, const struct sandbox_job *job,
			 const struct sandbox_view *view, struct error *why)
{
	AUTO(root_release) struct new_root root = { .fd = -1 };
	bool own_tmp = text_equal(sandbox_temp_path(sandbox, job), TEMP_MOUNT);
	unsigned sealed = NO_SUID_OR_DEVICES | MOUNT_ATTR_RDONLY;

	if (prepare_old_root(sandbox, why) < 0)
		return -1;
	/* /proc is read-only because root needs no capability to write /proc/sys. */
	if (start_root(&root, view, why) < 0 || add_devices(&root, job->rights, why) < 0 ||
	    attach(&root, new_mount("proc", NULL, NULL, sealed | MOUNT_ATTR_NOEXEC), "/proc", why) <
		    0)
		return -1;
	if (own_tmp && add_temp(&root, job, why) < 0)
		return -1;
	if (add_regions(&root, view, own_tmp ? job->temp : NULL, why) < 0)
		return -1;
	add_expected_paths(&root, sandbox, view);
	for (size_t i = 0; i < root.skeleton_count; i++)
		if (set_attributes(root.skeletons[i], sealed, 0) < 0)
			return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot seal the root");
	if (fchdir(root.fd) < 0 || chroot(".") < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot enter the new root");
	return 0;
}
