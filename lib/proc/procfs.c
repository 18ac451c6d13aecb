#include "proc/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct proc_file procfs_read(pid_t pid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct proc_file file = { "" };

	if (fd < 0 || read(fd, file.text, sizeof file.text - 1) < 0)
		file.text[0] = '\0';
	return file;
}

struct proc_file procfs_children(pid_t pid)
{
	AUTO_FREE char *name = xasprintf("task/%d/children", pid);
	struct proc_file list = procfs_read(pid, name);
	char *last_space = strrchr(list.text, ' ');

	/* A long list may be cut inside a number. */
	if (last_space)
		*last_space = '\0';
	return list;
}

int64_t procfs_field(const struct proc_file *file, const char *label)
{
	const char *at = strstr(file->text, label);

	return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}
