#include "base/interrupt.h"
#include "graph/invocation.h"

static int agent_graph(char *const *argv)
{
	AUTO_FILTER struct filter filter = filter_open();
	AUTO(graph_invocation_release) struct graph_invocation args = { 0 };
	struct error why;
	int status = graph_invocation_read(&args, argv, &why);

	if (status > 0)
		return EXIT_DONE;
	if (args.status || args.dot)
		return status < 0 ? error_report(&why) : graph_report(&args);
	if (status < 0)
		return filter_fail(&filter, &why);
	if (args.run.timeout_ms)
		interrupt_after(args.run.timeout_ms);
	return args.plan ? graph_plan(&args, &filter) : graph_run(&args, &filter);
}

int main(int argc, char **argv)
{
	(void)argc;
	io_reserve_standard_streams();
	return interrupt_exit(agent_graph(argv));
}
