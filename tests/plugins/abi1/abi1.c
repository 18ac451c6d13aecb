/* Built against the first header, a copy of which is beside it. Neither file is ever to change. */
#include <string.h>

#include "agentpipe/plugin.h"

static int echo(struct agent_call *call)
{
	if (call->size < sizeof *call)
		return 1;
	call->emit(call, "{\"type\":\"file_read\",\"path\":\"old\"}");
	call->write(call, call->tool, strlen(call->tool));
	call->write(call, call->arguments, strlen(call->arguments));
	return strcmp(call->tool, "old_failure") == 0;
}

const struct agent_plugin agent_plugin = { sizeof agent_plugin, AGENT_PLUGIN_ABI, echo };
