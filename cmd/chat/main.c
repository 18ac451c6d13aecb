#include "base/interrupt.h"
#include "chat/chat.h"

static int agent_chat(char *const *argv)
{
	AUTO(chat_settings_release) struct chat_settings settings;
	struct error why;
	int status = chat_settings_read(&settings, argv, &why);

	if (status != 0)
		return status < 0 ? error_report(&why) : EXIT_DONE;
	return chat_hold(&settings);
}

int main(int argc, char **argv)
{
	(void)argc;
	return interrupt_exit(agent_chat(argv));
}
