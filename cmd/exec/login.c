/* login and logout: the user's way to the key file. */
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"
#include "exec/exec.h"
#include "provider/keys.h"

#define KEY_MAX (64 * KIB)

/* Echo goes off before the question appears, and comes back whatever ends the wait. */
static int ask_for_key(const char *provider, const struct termios *usual, struct buf *key,
		       struct error *why)
{
	AUTO(lines_release) struct lines typed = { .fd = STDIN_FILENO, .max = KEY_MAX };
	AUTO_FREE char *question = xasprintf("Key for %s (not shown): ", provider);
	struct termios silent = *usual;
	struct error ignored;
	struct line line;

	silent.c_lflag &= ~(tcflag_t)(ECHO | ECHONL);
	if (tcsetattr(STDIN_FILENO, TCSANOW, &silent) < 0)
		return error_sys(why, FAULT_BAD_INPUT, "cannot turn the terminal's echo off");
	io_write(STDERR_FILENO, question, strlen(question), &ignored);
	int got = lines_next(&typed, &line, why);

	/* What else was typed or pasted is dropped, or the shell would get it. */
	tcsetattr(STDIN_FILENO, TCSAFLUSH, usual);
	io_write(STDERR_FILENO, "\n", 1, &ignored);
	buf_puts(key, got > 0 ? line.text : "");
	return got;
}

static char *read_key(const char *provider, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	struct termios terminal;
	int status = tcgetattr(STDIN_FILENO, &terminal) == 0 ?
			     ask_for_key(provider, &terminal, &text, why) :
			     file_read_text("-", &text, KEY_MAX, why);
	char *key = status < 0 ? NULL : key_from_text(text.data, "stdin", why);

	if (!key)
		error_recast(why, FAULT_BAD_INPUT);
	return key;
}

static int refuse_name(const char *fault, const struct strings *names, struct error *why)
{
	AUTO_BUF struct buf list = { 0 };

	for (size_t i = 0; i < names->count; i++)
		buf_printf(&list, "%s%s", i ? ", " : "", names->items[i]);
	return error_set(why, FAULT_BAD_INVOCATION, "%s; name one of %s", fault, list.data);
}

int exec_login(const struct invocation *call, struct error *why)
{
	AUTO_STRINGS struct strings providers = { 0 };

	provider_list(&call->run.providers, &providers);
	/* The word is not repeated, since it may be a key in the wrong place. */
	if (!call->operand || !strings_contain(&providers, call->operand))
		return refuse_name("login needs a provider", &providers, why);
	AUTO_FREE char *key = read_key(call->operand, why);
	AUTO_FREE char *path = key_file_path();

	if (!key || key_file_store(call->operand, key, why) < 0)
		return -1;
	log_warn("the key for %s is stored in %s", call->operand, path);
	return 0;
}

int exec_logout(const struct invocation *call, struct error *why)
{
	AUTO_STRINGS struct strings stored = { 0 };

	if (key_file_list(&stored, why) < 0)
		return -1;
	if (!call->operand && stored.count > 1)
		return refuse_name("several keys are stored", &stored, why);
	const char *provider = call->operand ?: stored.count ? stored.items[0] : NULL;
	int removed = provider ? key_file_remove(provider, why) : 0;

	if (removed > 0)
		log_warn("the key for %s is removed", provider);
	else if (removed == 0)
		log_warn("no key was stored%s", provider ? " for that provider" : "");
	return removed < 0 ? -1 : 0;
}
