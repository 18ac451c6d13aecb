#include "client/old_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define OLD_FILE_MAX (4 * MIB)

bool old_file_may_read(const struct run_settings *settings)
{
	return settings->tools.hide.count == 0 && settings->tools.hidden_from_model.count == 0 &&
	       settings->tool_servers.count == 0;
}

/* The model chose the path, and this process is not sandboxed. RESOLVE_BENEATH keeps a link or ".."
 * from leading out of the workspace. */
enum old_file old_file_read(const char *workspace, const char *path, struct buf *text)
{
	struct open_how how = { .flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
				.resolve = RESOLVE_BENEATH };
	struct stat status;
	struct error ignored;

	AUTO_CLOSE int root = workspace ? open(workspace, O_PATH | O_CLOEXEC) : -1;

	if (root < 0)
		return OLD_FILE_UNKNOWN;
	path = text_after(text_after(path, workspace) ?: "", "/") ?: path;
	AUTO_CLOSE int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);

	if (fd < 0)
		return errno == ENOENT && *path != '~' ? OLD_FILE_ABSENT : OLD_FILE_UNKNOWN;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    io_read_all(fd, text, OLD_FILE_MAX, &ignored) == 0 &&
	    strlen(buf_text(text)) == text->length)
		return OLD_FILE_READ;
	buf_truncate(text, 0);
	return OLD_FILE_UNKNOWN;
}
