#include "verify/held_out.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/changes.h"
#include "workspace/git.h"

static int refuse_if_in_git(const struct sandbox *sandbox, const char *dir, struct error *why)
{
	static const char script[] =
		"export GIT_LITERAL_PATHSPECS=1; git ls-files -- \"$1\"; git rev-list --all -1 -- \"$1\"";
	const struct git_command command = { .script = script, .arguments = GIT_WORDS(dir) };
	AUTO_CAPTURE struct capture capture = { .timeout_ms = MINUTE_MS, .max = MIB };

	if (git_run(sandbox, &command, &capture, why) < 0)
		return -1;
	if (capture.out.length > 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--held-out %s is in git, where tools could read it; "
				 "use tests that this repository has never held",
				 dir);
	return git_check(&capture, FAULT_BAD_INVOCATION, why);
}

int held_out_resolve(char **dir, const struct sandbox_request *request, struct error *why)
{
	AUTO_FREE char *given = path_join(request->cwd ?: ".", *dir), *real = realpath(given, NULL);
	AUTO(sandbox_release) struct sandbox sandbox = { 0 };
	AUTO_FILE_LIST struct file_list tests = { 0 };

	if (!real)
		return error_sys(why, FAULT_BAD_INVOCATION, "--held-out %s", *dir);
	if (request->mode == SANDBOX_NONE)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--held-out cannot be hidden with --sandbox none; drop one of them");
	if (file_list_read(&tests, real, why) < 0)
		return error_recast(why, FAULT_BAD_INVOCATION);
	if (!**dir || tests.count == 0 || !*tests.files[0].path)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--held-out '%s' is not a directory with files in it", *dir);
	if (git_sandbox_open(&sandbox, &(struct sandbox_request){ .cwd = request->cwd }, why) < 0)
		return -1;
	if (path_is_within(sandbox.workspace, real))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--held-out %s holds the workspace; name a directory of tests alone", *dir);
	if (path_is_within(real, sandbox.repository)) {
		if (sandbox.tier != TIER_NAMESPACES)
			return error_set(why, FAULT_BAD_INVOCATION,
					 "the landlock tier cannot hide --held-out %s; "
					 "move it outside the workspace and its repository",
					 *dir);
		if (sandbox.git_dir && refuse_if_in_git(&sandbox, real, why) < 0)
			return -1;
	}
	free(*dir);
	*dir = TAKE(real);
	return 0;
}
