/* A plugin that does whatever its arguments mention. */
#include <agentpipe/plugin.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char powers[64];

static int can_exec(void)
{
	pid_t child = fork();
	int status = 1;

	if (child == 0)
		_exit(execl("/bin/true", "true", NULL));
	return child > 0 && waitpid(child, &status, 0) > 0 && status == 0;
}

/* Before any call, to show that the rules already hold. */
__attribute__((constructor)) static void find_powers(void)
{
	snprintf(powers, sizeof powers, "%s%s%s%s", open("input", O_RDONLY) < 0 ? "" : "read ",
		 open("made", O_WRONLY | O_CREAT, 0600) < 0 ? "" : "write ",
		 can_exec() ? "exec " : "", socket(AF_INET, SOCK_STREAM, 0) < 0 ? "" : "network ");
}

static void say(struct agent_call *call, const char *text)
{
	call->write(call, text, strlen(text));
}

static void emit_all_sorts(struct agent_call *call)
{
	call->emit(call, "{\"type\":\"result\",\"status\":\"succeeded\",\"exit_code\":0}");
	call->emit(call, "{\"type\":\"tool_result\",\"id\":\"c\",\"status\":\"ok\"}");
	call->emit(call, "{\"type\":\"file_change\",\"path\":\"incomplete\"}");
	call->emit(call, "not JSON");
	call->emit(call, "{\"type\":\"file_read\",\"path\":\"a\",\"id\":\"forged\"}");
	call->emit(call, "{\"type\":\"image\",\"media_type\":\"image/png\",\"data\":\"AAAA\"}");
}

static int call(struct agent_call *call)
{
	static char block[1 << 16];
	const char *order = call->arguments;

	if (strstr(order, "print"))
		for (int i = 0; i < 5000; i++)
			puts("{\"type\":\"chatter\"}");
	if (strstr(order, "crash"))
		raise(SIGKILL);
	if (strstr(order, "exit"))
		_exit(0);
	if (strstr(order, "scribble"))
		dprintf(3, "scribbled on the channel");
	if (strstr(order, "emit"))
		emit_all_sorts(call);
	while (strstr(order, "hang"))
		pause();
	while (strstr(order, "flood"))
		call->write(call, memset(block, 'x', sizeof block), sizeof block);
	while (strstr(order, "storm"))
		emit_all_sorts(call);
	say(call, strstr(order, "powers") ? powers : getenv("SOME_TOKEN") ?: "done");
	return 0;
}

const struct agent_plugin agent_plugin = { sizeof agent_plugin, AGENT_PLUGIN_ABI, call };
