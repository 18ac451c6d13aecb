/* Starting programs, and cleaning up after them. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "proc/child.h"
#include "unit.h"

enum { GIVE_UP_MS = 20000 };

/* Leaves a process in another session, and says when that runs. Both ignore SIGTERM. */
static char stubborn[] = "trap '' TERM; setsid sh -c 'echo ready; exec sleep 60' & sleep 60";

static struct error why;

#define SHELL(script) .argv = (char *[]){ "sh", "-c", script, NULL }, .environment = environ

static ssize_t read_soon(int fd)
{
	char text[64];

	assert_int_equal(poll(&(struct pollfd){ fd, POLLIN }, 1, GIVE_UP_MS), 1);
	return read(fd, text, sizeof text);
}

static int supervised_status(char *script)
{
	struct child child = { SHELL(script), .is_supervised = true };
	int status = 0;

	assert_int_equal(child_start(&child, &why), 0);
	assert_int_equal(waitpid(child.pid, &status, 0), child.pid);
	assert_int_equal(child_finish(&child, 0), status);
	return status;
}

TEST(a_supervisor_ends_with_the_status_of_its_program)
{
	assert_string_equal(child_ending(supervised_status("exit 7")).text, "exited with status 7");
	assert_string_equal(child_ending(supervised_status("kill -PIPE $$")).text,
			    "was killed by SIGPIPE");
}

TEST(finishing_a_supervised_child_ends_all_that_it_started)
{
	struct child child = { SHELL(stubborn), .out = CHILD_PIPE, .is_supervised = true,
			       .grace_ms = 1 };

	assert_int_equal(child_start(&child, &why), 0);
	AUTO_CLOSE int output = dup(child.out_fd);

	assert_true(read_soon(output) > 0);
	assert_string_equal(child_ending(child_finish(&child, 0)).text, "was killed by SIGKILL");
	assert_int_equal(read_soon(output), 0);
}

TEST(a_supervised_child_ends_when_its_owner_is_killed)
{
	AUTO_CLOSE int output = -1;
	int theirs;

	assert_int_equal(io_pipe(&output, &theirs), 0);
	pid_t owner = fork();

	if (owner == 0) {
		struct child child = { SHELL(stubborn), .out = CHILD_GIVEN, .out_fd = theirs,
				       .is_supervised = true, .grace_ms = 1 };

		if (child_start(&child, &why) == 0)
			pause();
		_exit(1);
	}
	assert_true(owner > 0);
	close(theirs);
	ssize_t got = read_soon(output);

	kill(owner, SIGKILL);
	waitpid(owner, NULL, 0);
	assert_true(got > 0);
	assert_int_equal(read_soon(output), 0);
}

TEST(a_supervised_child_may_end_by_itself_when_its_input_closes)
{
	struct child child = { SHELL("cat; exit 5"), .in = CHILD_PIPE, .is_supervised = true,
			       .grace_ms = GIVE_UP_MS };

	assert_int_equal(child_start(&child, &why), 0);
	assert_string_equal(child_ending(child_finish(&child, 0)).text, "exited with status 5");
}

TEST(a_program_outside_the_search_path_is_not_found_and_leaves_no_process)
{
	for (int is_supervised = 0; is_supervised <= 1; is_supervised++) {
		struct child child = { SHELL(":"), .search_path = "/nonexistent:/dev/null/x:/dev",
				       .is_supervised = is_supervised };

		assert_int_equal(child_start(&child, &why), -1);
		assert_int_equal(errno, ENOENT);
		assert_int_equal(child.pid, 0);
		assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
	}
}

TEST(only_a_stage_inherits_our_other_descriptors)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int inherited = fcntl(null, F_DUPFD, 20);
	AUTO_FREE char *script = xasprintf("test -e /dev/fd/%d", inherited);

	for (int is_stage = 0; is_stage <= 1; is_stage++) {
		struct child child = { SHELL(script), .is_stage = is_stage };

		assert_int_equal(child_start(&child, &why), 0);
		assert_int_equal(child_finish(&child, GIVE_UP_MS) == 0, is_stage);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_supervisor_ends_with_the_status_of_its_program),
		cmocka_unit_test(finishing_a_supervised_child_ends_all_that_it_started),
		cmocka_unit_test(a_supervised_child_ends_when_its_owner_is_killed),
		cmocka_unit_test(a_supervised_child_may_end_by_itself_when_its_input_closes),
		cmocka_unit_test(
			a_program_outside_the_search_path_is_not_found_and_leaves_no_process),
		cmocka_unit_test(only_a_stage_inherits_our_other_descriptors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
