#include "base/interrupt.h"
#include "bridge/bridge.h"

static int agent_bridge(char *const *argv)
{
	AUTO_FILTER struct filter filter = filter_open();
	AUTO(bridge_settings_release) struct bridge_settings settings;
	struct error why;
	int status = bridge_settings_read(&settings, argv, &why);

	if (status != 0)
		return status < 0 ? filter_fail(&filter, &why) : EXIT_DONE;
	return settings.list ? bridge_list(&settings) : bridge_run(&settings, &filter);
}

int main(int argc, char **argv)
{
	(void)argc;
	return interrupt_exit(agent_bridge(argv));
}
