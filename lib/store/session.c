/* The lock, and writing. */
#include "store/session.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/lock.h"
#include "base/text.h"
#include "store/session_dir.h"

#define CANCEL_MS (15 * SECOND_MS)
#define CANCEL_POLL_MS 10

pid_t session_owner(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };

	if (fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}

int session_cancel(int fd, struct error *why)
{
	int64_t deadline = clock_ms() + CANCEL_MS;
	pid_t owner = session_owner(fd);

	if (owner == 0)
		return 0;
	if (owner < 0)
		return error_set(
			why, FAULT_SESSION_BUSY,
			"it runs in another container or on another machine; cancel it there");
	if (kill(owner, SIGTERM) < 0 && errno != ESRCH)
		return error_sys(why, FAULT_SESSION_BUSY, "cannot stop process %d", owner);
	while (session_owner(fd) == owner) {
		if (clock_ms() > deadline)
			return error_set(why, FAULT_SESSION_BUSY,
					 "process %d does not heed SIGTERM; kill it", owner);
		if (interrupt_poll(NULL, 0, clock_ms() + CANCEL_POLL_MS, why) < 0)
			return -1;
	}
	return 0;
}

static int take_lock(int fd, enum if_running if_running, struct error *why)
{
	struct lock lock = { LOCK_WRITER, .deadline = if_running == IF_RUNNING_WAIT ? NEVER : 0 };
	int got;

	while ((got = lock_take(fd, "it", lock, why)) == 0) {
		if (if_running == IF_RUNNING_FAIL)
			return error_set(
				why, FAULT_SESSION_BUSY,
				"another run is using it; try later, or pass --if-running wait or cancel");
		/* The pause is for a reader's lock, whose holder is not ours to cancel. */
		if (session_cancel(fd, why) < 0 ||
		    interrupt_poll(NULL, 0, clock_ms() + CANCEL_POLL_MS, why) < 0)
			return -1;
	}
	return got < 0 ? -1 : 0;
}

int session_open(struct session *session, const char *path, enum if_running if_running,
		 struct error *why)
{
	for (;;) {
		AUTO_CLOSE int fd =
			open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600);
		struct stat held, named;

		if (fd < 0 || fstat(fd, &held) < 0)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", path);
		if (!S_ISREG(held.st_mode))
			return error_set(why, FAULT_BAD_INVOCATION,
					 "%s is not a regular file, so no run could resume from it",
					 path);
		if (take_lock(fd, if_running, why) < 0)
			return error_prefix(why, "%s", path);
		/* The run that we waited for may have set the file aside, or it was pruned. */
		if (stat(path, &named) == 0 && named.st_dev == held.st_dev &&
		    named.st_ino == held.st_ino) {
			*session = (struct session){ .path = xstrdup(path),
						     .destination = path_destination(path),
						     .writer.fd = TAKE_FD(fd),
						     .loaded_size = -1 };
			return 0;
		}
	}
}

void session_close(struct session *session)
{
	if (session->path)
		close_fd(&session->writer.fd);
	free(TAKE(session->path));
	free(TAKE(session->destination));
}

void session_withdraw(struct session *session)
{
	if (session->loaded_size == 0)
		unlink(session->path);
	/* Should this fail, the prompt stays as a turn that never ran. */
	if (session->loaded_size > 0 && ftruncate(session->writer.fd, session->loaded_size) < 0)
		session->writer.broken = true;
	session_close(session);
}

/* Where the sandbox cannot protect a journal, git stash or git clean may take it away. */
static int put_back(struct session *session, struct error *why)
{
	/* Through no link: a tool could have planted one, and we are not confined. */
	struct open_how how = { .flags = O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC,
				.mode = 0600,
				.resolve = RESOLVE_NO_SYMLINKS };
	AUTO_CLOSE int fd =
		(int)syscall(SYS_openat2, AT_FDCWD, session->destination, &how, sizeof how);

	if (fd >= 0 && take_lock(fd, IF_RUNNING_FAIL, why) < 0)
		return error_prefix(why, "%s", session->path);
	if (fd < 0 || ftruncate(fd, 0) < 0 || fchmod(fd, 0600) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "%s was removed, and cannot be put back",
				 session->path);
	if (io_write_file(fd, session->writer.fd, why) < 0)
		return error_prefix(why, "cannot put %s back", session->path);
	close_fd(&session->writer.fd);
	session->writer.fd = TAKE_FD(fd);
	return 0;
}

int session_append(struct session *session, const cJSON *event, int64_t seq, struct error *why)
{
	struct event_writer *writer = &session->writer;
	struct stat status;

	if (fstat(writer->fd, &status) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "%s", session->path);
	if (status.st_nlink == 0 && put_back(session, why) < 0)
		return -1;
	off_t size = status.st_size;

	writer->seq = size == 0 ? seq - 1 : MAX(writer->seq, seq - 1);
	if (event_write(writer, event, why) == 0)
		return 0;
	/* Should this fail too, the next session_load cuts the part off. */
	if (ftruncate(writer->fd, size) < 0)
		writer->broken = true;
	return error_prefix(why, "%s", session->path);
}

char *session_patch_path(const char *session_path)
{
	return xasprintf("%s.scratch", session_path);
}

char *session_rights_path(const char *session_path)
{
	return xasprintf("%s.rights", session_path);
}

char *session_undo_note_path(const char *session_path)
{
	return xasprintf("%s.undone", session_path);
}

int session_remove(const char *path, struct error *why)
{
	AUTO_FREE char *rights = session_rights_path(path), *note = session_undo_note_path(path);

	if (unlink(path) < 0 && errno != ENOENT)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot remove %s", path);
	unlink(rights);
	unlink(note);
	session_remove_patch(path);
	return 0;
}

void session_remove_patch(const char *session_path)
{
	AUTO_FREE char *patch = session_patch_path(session_path);

	unlink(patch);
}

int session_set_aside(struct session *session, struct error *why)
{
	/* Whoever else might take the same number would need our lock. */
	for (unsigned number = 1;; number++) {
		AUTO_FREE char *old = xasprintf("%s.%u", session->path, number);
		struct stat status;

		if (lstat(old, &status) == 0)
			continue;
		AUTO_FREE char *patch = session_patch_path(session->path);
		AUTO_FREE char *old_patch = session_patch_path(old);

		/* The patch first: once the session has moved, the next run may take its name. */
		if ((rename(patch, old_patch) < 0 && errno != ENOENT) ||
		    rename(session->path, old) < 0)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot keep the old %s as %s",
					 session->path, old);
		session_close(session);
		return 0;
	}
}

static void replace_string(cJSON *object, const char *key, const char *string)
{
	if (string && json_get(object, key))
		cJSON_ReplaceItemInObjectCaseSensitive(object, key, cJSON_CreateString(string));
}

int session_copy(cJSON *events, const char *id, const char *workspace, struct error *why)
{
	AUTO(session_close) struct session copy = { 0 };
	AUTO_FREE char *path = store_path(id, why);
	AUTO_FREE char *dir = path ? store_dir(why) : NULL;

	if (!dir || file_make_dirs(dir, 0700, why) < 0 ||
	    session_open(&copy, path, IF_RUNNING_FAIL, why) < 0)
		return -1;
	if (lseek(copy.writer.fd, 0, SEEK_END) > 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "there is a session %s already; choose another id", id);
	for (cJSON *event = events->child; event; event = event->next) {
		replace_string(event, "session_id", id);
		if (json_member_is(event, "type", "turn")) {
			replace_string(event, "workspace", workspace);
			json_remove(event, "parent_session_id");
		}
		if (session_append(&copy, event, 0, why) < 0) {
			unlink(path);
			return -1;
		}
	}
	return 0;
}
