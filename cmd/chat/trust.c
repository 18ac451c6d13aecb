#include "chat/trust.h"

#include <termios.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "config/files.h"
#include "ui/screen.h"

#define BLANKS " \t\r\n"
#define CONFIG_MAX MIB

/* Whether the text is a config whose list starts with the directory. */
static bool lists_first(const struct buf *text, const char *dir)
{
	const char *start = text_after(text->data, UTF8_BOM) ?: text->data;
	struct error ignored;
	AUTO_JSON cJSON *config = json_parse(start, strlen(start), JSON_STRICT, &ignored);

	return text_equal(json_string(json_first(json_get(config, TRUSTED_KEY))), dir);
}

/* Edits the file as text, to keep the user's layout. It tries each opening bracket in turn, until
 * the result parses with the directory first in the list. */
static bool insert_dir(struct buf *out, const char *text, const char *dir, bool has_list)
{
	for (const char *at = text; (at = strchr(at, has_list ? '[' : '{'));) {
		at++;
		int space = (int)strspn(at, BLANKS);
		bool is_empty = strchr("]}", at[space]);

		buf_truncate(out, 0);
		buf_printf(out, "%.*s%s", (int)(at - text) + space, text,
			   has_list ? "" : "\"" TRUSTED_KEY "\": [");
		json_write_string(out, dir);
		buf_printf(out, "%s%s%s", has_list ? "" : "]", is_empty ? "" : ",", at);
		if (lists_first(out, dir))
			return true;
	}
	return false;
}

static int write_in_dir(const char *path, const char *text, struct error *why)
{
	AUTO_FREE char *dir = xstrndup(path, (size_t)(strrchr(path, '/') - path));

	return file_make_dirs(dir, 0700, why) < 0 ? -1 :
						    file_replace(path, text, strlen(text), why);
}

static int store_trust(const struct config_file *user, const char *dir, struct error *why)
{
	AUTO_BUF struct buf before = { 0 }, after = { 0 };

	if (user->json && file_read(user->path, &before, CONFIG_MAX, why) < 0)
		return -1;
	if (!insert_dir(&after, user->json ? before.data : "{}\n", dir,
			json_get(user->json, TRUSTED_KEY)))
		return error_set(why, FAULT_BAD_CONFIG, "%s: cannot add %s to \"" TRUSTED_KEY "\"",
				 user->path, dir);
	return write_in_dir(user->path, after.data, why);
}

/* 1 for yes, 0 for no, and -1 for no answer at all. */
static int ask(const struct config_file *checkout, struct error *why)
{
	AUTO_BUF struct buf out = { 0 }, answer = { 0 };
	AUTO(screen_release) struct screen screen = screen_open(STDOUT_FILENO, &out);

	screen_printf(&screen, STYLE_PLAIN, "%s sets:\n", checkout->path);
	JSON_EACH(setting, checkout->json) {
		AUTO_FREE char *value = json_print(setting);

		screen.indent = strlen("    ");
		screen_printf(&screen, STYLE_BOLD, "  %s: ", setting->string);
		screen_printf(&screen, STYLE_PLAIN, "%s\n", value);
	}
	screen_write(
		&screen, STYLE_PLAIN,
		"If trusted, it may choose the model and its effort, run programs, widen rights and "
		"say where your key is sent, now and after any change to it. If not, it may only "
		"tighten limits and rights.\n");
	buf_puts(&out, "Trust this workspace? [y/N] ");
	tcflush(STDIN_FILENO, TCIFLUSH);
	if (io_write(STDOUT_FILENO, out.data, out.length, why) < 0)
		return -1;
	ssize_t got = io_read_some(STDIN_FILENO, &answer, why);

	if (got <= 0)
		return got < 0 ? -1 : error_set(why, FAULT_CANCELLED, "there was no answer");
	const char *word = strtok(answer.data, BLANKS) ?: "";

	return !strtok(NULL, BLANKS) &&
	       (strcasecmp(word, "y") == 0 || strcasecmp(word, "yes") == 0);
}

int trust_ask(const char *workspace, const char *named, struct error *why)
{
	AUTO(config_files_release) struct config_files files = { 0 };
	const struct config_file *user = &files.each[CONFIG_USER];
	const struct config_file *checkout = &files.each[CONFIG_CHECKOUT];
	AUTO_FREE char *state = path_user_dir(USER_STATE);

	if (config_files_load(&files, named, workspace, why) < 0)
		return -1;
	if (checkout->trusted || !json_first(checkout->json) || !user->path || !state)
		return 0;
	AUTO_FREE char *dir =
		xstrndup(checkout->path, strlen(checkout->path) - strlen(CHECKOUT_CONFIG));
	AUTO_FREE char *refusal =
		xasprintf("%s/chat/untrusted/%s", state, digest_of(dir, strlen(dir)).text);

	if (access(refusal, F_OK) == 0)
		return 0;
	int trusts = ask(checkout, why);

	if (trusts != 0)
		return trusts < 0 ? -1 : store_trust(user, dir, why);
	if (write_in_dir(refusal, dir, why) < 0)
		log_warn("%s; you will be asked again", why->text);
	return 0;
}
