#include "base/interrupt.h"
#include "graph/commands.h"

static int agent_graph(char *const *argv)
{
	AUTO_FILTER struct filter filter = filter_open();
	AUTO(graph_invocation_release) struct graph_invocation call = { 0 };
	struct error why;
	int status = graph_invocation_read(&call, argv, &why);

	if (status > 0)
		return EXIT_DONE;
	if (call.status || call.dot)
		return status < 0 ? error_report(&why) : graph_report(&call);
	if (status < 0)
		return filter_fail(&filter, &why);
	if (call.run.timeout_ms)
		interrupt_after(call.run.timeout_ms);
	return call.plan ? graph_plan(&call, &filter) : graph_drive(&call, &filter);
}

int main(int argc, char **argv)
{
	(void)argc;
	io_reserve_standard_streams();
	return interrupt_exit(agent_graph(argv));
}
