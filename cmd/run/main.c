#include <unistd.h>

#include "base/interrupt.h"
#include "run/run.h"

static int agent_run(char *const *argv)
{
	AUTO_FILTER struct filter filter = filter_open();
	AUTO(run_settings_release) struct run_settings settings;
	struct error why;
	int status = run_settings_read(&settings, argv, &why);

	if (status != 0)
		return status < 0 ? filter_fail(&filter, &why) : EXIT_DONE;
	return run_agent(&settings, &filter);
}

int main(int argc, char **argv)
{
	(void)argc;
	int exit_code = interrupt_exit(agent_run(argv));

	/* All is written. The next stage need not wait while libcurl's libraries are taken apart.
	 */
	close(STDOUT_FILENO);
	return exit_code;
}
