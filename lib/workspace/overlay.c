/* A copy that costs nothing until a file is written. */
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/process.h"
#include "workspace/internal.h"

#define OPAQUE "user.overlay.opaque"

bool overlay_is_opaque(const char *dir)
{
	char value = 0;

	return lgetxattr(dir, OPAQUE, &value, 1) == 1 && value == 'y';
}

/* An overlay would show such a directory as empty. */
static bool holds_mount(const char *top)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	bool found = !table;

	for (const struct mntent *each; !found && (each = getmntent(table));)
		found = path_is_within(each->mnt_dir, top) && !text_equal(each->mnt_dir, top);
	if (table)
		endmntent(table);
	return found;
}

/* By descriptor, since a comma or colon in a path would be syntax. */
static int mount_layers(const char *lower, const char *upper, const char *work, const char *at)
{
	AUTO_CLOSE int lower_fd = open(lower, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int upper_fd = open(upper, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int work_fd = open(work, O_PATH | O_CLOEXEC);
	AUTO_FREE char *options = xasprintf("lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,"
					    "workdir=/proc/self/fd/%d,userxattr,volatile",
					    lower_fd, upper_fd, work_fd);

	return mount("overlay", at, "overlay", MS_NOSUID | MS_NODEV, options);
}

bool overlay_mount(struct scratch *scratch)
{
	const char *original = scratch->source.repository;
	AUTO_FREE char *upper = xasprintf("%s/upper", scratch->store);
	AUTO_FREE char *work = xasprintf("%s/work", scratch->store);
	struct stat top;

	if (stat(original, &top) < 0 || holds_mount(original))
		return false;
	/* In a user namespace, a file of another user or group could not be written. */
	if (geteuid() != 0 && (top.st_uid != geteuid() || top.st_gid != getegid()))
		return false;
	/* Without such attributes it would mount, and later fail to replace a directory. */
	if (mkdir(upper, top.st_mode | S_IRWXU) < 0 || mkdir(work, S_IRWXU) < 0 ||
	    setxattr(work, "user.agentpipe", "", 0, 0) < 0)
		return false;
	if (unshare_mounts() < 0 || mount_layers(original, upper, work, scratch->tree) < 0)
		return false;
	scratch->upper = TAKE(upper);
	return true;
}
