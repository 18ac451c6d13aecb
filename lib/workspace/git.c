#include "workspace/git.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "proc/descriptor.h"
#include "proc/environment.h"
#include "sandbox/process.h"

#define MESSAGE_MAX ((size_t)500)
enum { EXIT_NOT_FOUND = 127 }; /* as the shell has it */

static const char settings[] =
	/* git is confined, so it may trust a checkout of another owner, as is common in CI. */
	"'safe.directory=*' "
	/* These would run a program or reach a server. */
	"'core.fsmonitor=' 'core.hooksPath=/dev/null' 'protocol.allow=never' 'gc.auto=0' "
	/* With these, git could overlook a change. */
	"'core.untrackedCache=false' 'core.ignoreStat=false' 'core.checkStat=default' "
	"'core.trustCtime=true' 'core.useReplaceRefs=false' 'diff.ignoreSubmodules=none' "
	/* These change what git prints, writes or refuses. */
	"'core.quotePath=false' 'core.safecrlf=false' 'core.splitIndex=false' 'color.ui=false' "
	"'diff.suppressBlankEmpty=false' 'diff.noprefix=false' 'diff.mnemonicPrefix=false' "
	"'diff.relative=false' 'diff.submodule=short' 'diff.orderFile=/dev/null' "
	"'apply.whitespace=nowarn' 'apply.ignoreWhitespace=no'";

void git_add_settings(struct strings *environment)
{
	/* This is how `git -c` passes settings on. Older gits ignore GIT_CONFIG_COUNT. */
	environment_set(environment, "GIT_CONFIG_PARAMETERS", settings);
	environment_set(environment, "GIT_NO_REPLACE_OBJECTS", "1");
	environment_set(environment, "GIT_GRAFT_FILE", "/dev/null/none");
	environment_set(environment, "GIT_NO_LAZY_FETCH", "1");
	environment_set(environment, "GIT_OPTIONAL_LOCKS", "0");
	environment_set(environment, "LC_ALL", "C");
}

/* git renews the time of each object that it reuses, even in the checkout, and Landlock does not
 * guard times. If that fails, git stores the object anew. Setting times by descriptor still works.
 */
static void forbid_setting_times(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	seccomp_rule_add(filter, SCMP_ACT_ERRNO(EROFS), SCMP_SYS(utime), 0);
	seccomp_rule_add(filter, SCMP_ACT_ERRNO(EROFS), SCMP_SYS(utimensat), 1,
			 SCMP_A1(SCMP_CMP_NE, 0));
	seccomp_load(filter);
	seccomp_release(filter);
}

static void add_words(struct strings *list, const char *const *words)
{
	while (words && *words)
		strings_add(list, *words++);
}

/* Runs confined. Its stdin and stdout arrive on the channel. */
static void exec_command(int channel, const void *context)
{
	const struct git_command *command = context;
	AUTO_STRINGS struct strings argv = { 0 }, environment = { 0 };

	if (dup2(descriptor_receive(channel), STDIN_FILENO) < 0 ||
	    dup2(descriptor_receive(channel), STDOUT_FILENO) < 0)
		_exit(EXIT_INTERNAL);
	git_add_settings(&environment);
	add_words(&environment, command->environment);
	for (size_t i = 0; i < environment.count; i++)
		putenv(environment.items[i]);
	add_words(&argv, command->script ? GIT_WORDS("/bin/sh", "-c", command->script, "sh") :
					   GIT_WORDS("git"));
	add_words(&argv, command->arguments);
	forbid_setting_times();
	signal(SIGPIPE, SIG_DFL);
	execvp(argv.items[0], argv.items);
	_exit(EXIT_NOT_FOUND);
}

/* Makes the pipes of the command's stdin and stdout, and keeps only our ends. */
static int send_pipes(int channel, int *in, int *out, struct error *why)
{
	AUTO_CLOSE int its_in = -1, its_out = -1;

	if (io_pipe(&its_in, in) < 0 || io_pipe(out, &its_out) < 0 ||
	    descriptor_send(channel, its_in) < 0 || descriptor_send(channel, its_out) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot make pipes for git");
	return 0;
}

int git_run(const struct sandbox *sandbox, const struct git_command *command,
	    struct capture *capture, struct error *why)
{
	const struct sandbox_job job = {
		.rights = RIGHT_READ | RIGHT_EXEC | (command->may_write ? RIGHT_WRITE : 0U),
		.temp = command->temp,
		.main = exec_command,
		.context = command,
	};
	struct confined process = { 0 };
	AUTO_CLOSE int in = -1, out = -1;

	if (confined_start(&process, sandbox, &job, why) < 0)
		return -1;
	int status = send_pipes(process.channel, &in, &out, why);

	/* The supervisor holds stderr open too, so this returns only once the command has exited.
	 */
	if (status == 0)
		status = capture_streams(capture, &in, out, process.output, why);
	capture->status = confined_stop(&process);
	return status;
}

int git_check(const struct capture *capture, enum fault fault, struct error *why)
{
	const char *message = text_last_lines(buf_text(&capture->err), MESSAGE_MAX);
	size_t length = strlen(message);
	const char *missing = length > 0 ? message : "git is not installed";

	if (capture->ending == CAPTURE_TIMED_OUT)
		return error_set(why, fault, "git does not end");
	if (capture->ending == CAPTURE_TOO_LONG)
		return error_set(why, fault, "git's output passes the limit of %zu MiB",
				 capture->max / MIB);
	if (capture->status == 0)
		return 0;
	if (capture->status == W_EXITCODE(EXIT_NOT_FOUND, 0))
		return error_set(why, FAULT_BAD_CONFIG, "%.*s", (int)strcspn(missing, "\n"),
				 missing);
	if (length == 0)
		return error_set(why, fault, "git %s", child_ending(capture->status).text);
	return error_set(why, fault, "%.*s", (int)length - (message[length - 1] == '\n'), message);
}

int git_sandbox_open(struct sandbox *sandbox, const struct sandbox_request *request,
		     struct error *why)
{
	static const struct strings none;
	const struct sandbox_request reading = {
		.cwd = request->cwd,
		.mode = request->mode == SANDBOX_NONE ? SANDBOX_NONE : SANDBOX_READONLY,
		.writable = &none,
		.readable = request->readable ?: &none,
		.hide = request->hide ?: &none,
		.run_files = request->run_files ?: &none,
		.env = &none,
	};

	if (sandbox_plan(sandbox, &reading, why) < 0)
		return -1;
	return confined_choose_tier(sandbox, why);
}
