/* The run's own files, which tools must not change. */
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "run/state.h"

/* agent-run's own paths start at its current directory, and a tool server's at the workspace. */
static bool protect(struct run *run, const char *path)
{
	AUTO_FREE char *dir = getcwd(NULL, 0);

	if (!path || text_after(path, "/dev/") || text_after(path, "/proc/"))
		return false;
	if (path[0] == '/' || !dir)
		strings_add(&run->protected, path);
	else
		strings_addf(&run->protected, "%s/%s", dir, path);
	return true;
}

/* A change to one of these would give the next run other rights, or a command outside the sandbox.
 */
static void protect_and_watch(struct run *run, const char *path)
{
	struct stat status;

	if (protect(run, path) && stat(path, &status) == 0 && S_ISREG(status.st_mode))
		*PUSH(run->watched, run->watched_count) = (struct watched_file){ path, status };
}

static void list_run_files(struct run *run)
{
	const struct run_settings *settings = run->settings;

	protect(run, settings->trace);
	protect(run, settings->journal);
	protect(run, settings->cache);
	protect(run, settings->replay);
	protect(run, run->reuse.budget.ledger.path);
	for (size_t i = 0; i < settings->run_files.count; i++)
		protect(run, settings->run_files.items[i]);
	protect_and_watch(run, settings->budget);
	protect_and_watch(run, settings->policy.file);
	protect_and_watch(run, settings->config);
	for (size_t i = 0; i < settings->mcp_configs.count; i++)
		protect_and_watch(run, settings->mcp_configs.items[i]);
}

void protect_run_files(struct run *run, struct strings *argv)
{
	if (run->protected.count == 0)
		list_run_files(run);
	for (size_t i = 0; i < run->protected.count; i++)
		strings_addf(argv, "--run-file=%s", run->protected.items[i]);
}

static bool has_changed(const struct watched_file *file)
{
	const struct stat *then = &file->status;
	struct stat now;

	return stat(file->path, &now) < 0 || now.st_ino != then->st_ino ||
	       now.st_ctim.tv_sec != then->st_ctim.tv_sec ||
	       now.st_ctim.tv_nsec != then->st_ctim.tv_nsec;
}

static bool sandbox_cannot_protect(const struct run *run)
{
	if (run->server_count == 0)
		return true;
	JSON_EACH(gap, json_get(json_get(run->servers[0].hello, "sandbox"), "gaps"))
		if (text_equal(json_string(gap), "protected-files"))
			return true;
	return false;
}

int watch_run_files(const struct run *run, struct error *why)
{
	for (size_t i = 0; i < run->watched_count; i++)
		if (sandbox_cannot_protect(run) && has_changed(&run->watched[i]))
			return error_set(
				why, FAULT_PROTECTED_FILE_CHANGED,
				"%s was changed during the run; check it before it is used again",
				run->watched[i].path);
	return 0;
}
