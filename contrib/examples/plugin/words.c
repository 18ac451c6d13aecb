#include <agentpipe/plugin.h>
#include <cJSON.h>
#include <stdio.h>
#include <string.h>

static int count_words(struct agent_call *call)
{
	cJSON *arguments = cJSON_Parse(call->arguments);
	FILE *file = fopen(cJSON_GetObjectItem(arguments, "path")->valuestring, "r");
	char reply[100];
	long words = 0;

	while (file && fscanf(file, "%*s") != EOF)
		words++;
	int failed = !file || ferror(file);

	snprintf(reply, sizeof reply, failed ? "cannot read it: %m" : "%ld words", words);
	call->write(call, reply, strlen(reply));
	if (file)
		fclose(file);
	cJSON_Delete(arguments);
	return failed;
}

const struct agent_plugin agent_plugin = { sizeof agent_plugin, AGENT_PLUGIN_ABI, count_words };
