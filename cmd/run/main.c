/* agent-run: the one agent loop. */
#include <unistd.h>

#include "base/interrupt.h"
#include "client/prove_client.h"
#include "run/duplex.h"
#include "run/input.h"
#include "run/loop.h"
#include "run/replay.h"
#include "run/scratch.h"
#include "run/system_prompt.h"

static int answer_prompt(struct run *run, struct error *why)
{
	if (input_accept(run, why) < 0 || run_session_open(run, why) < 0 ||
	    scratch_find_patch(run, why) < 0 || run_start_tools(run, why) < 0)
		return -1;
	if (run_emit_start(run, why) < 0 || run_session_resume_turn(run, why) < 0 ||
	    system_prompt_write(run, why) < 0)
		return -1;
	if (run_loop(run, why) < 0 || replay_check_end(run, why) < 0)
		return -1;
	return run_finish_tools(run, why);
}

static int run_one_turn(struct run *run)
{
	struct error why;

	if (run->settings->timeout_ms)
		interrupt_after(run->settings->timeout_ms);
	if (input_read(run, &why) < 0)
		return run_finish(run, &why);
	if (filter_input_failed(run->filter))
		return filter_pass_result(run->filter);
	return run_finish(run, answer_prompt(run, &why) < 0 ? &why : NULL);
}

static int agent_run(char *const *argv)
{
	AUTO_FILTER struct filter filter = filter_open();
	AUTO(run_settings_release) struct run_settings settings;
	struct error why;
	int status = run_settings_read(&settings, argv, &why);

	if (status == 0)
		status = prove_hide_held_out(&settings, &why);
	if (status != 0)
		return status < 0 ? filter_fail(&filter, &why) : EXIT_DONE;
	AUTO(run_release) struct run run;

	run_init(&run, &settings, &filter);
	return settings.duplex ? duplex_serve(&run) : run_one_turn(&run);
}

int main(int argc, char **argv)
{
	(void)argc;
	int exit_code = interrupt_exit(agent_run(argv));

	/* The next stage need not wait while libcurl's libraries are unloaded. */
	close(STDOUT_FILENO);
	return exit_code;
}
