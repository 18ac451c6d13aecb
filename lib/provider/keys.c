#include "provider/keys.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/text.h"

#define COMMAND_OUTPUT_MAX (64 * KIB)
#define KEY_FILE_MAX MIB
#define LOCK_WAIT_MS (30 * SECOND_MS)

char *key_from_text(const char *text, const char *source, struct error *why)
{
	size_t length = 0;

	/* A key pasted into a CI secret often brings a line end with it. */
	text = text_after(text, UTF8_BOM) ?: text;
	text += strspn(text, " \t\r\n");
	while (isgraph((unsigned char)text[length]))
		length++;
	if (!text_is_blank(text + length))
		error_set(
			why, FAULT_BAD_CONFIG,
			"%s holds a space or a character that no key has; set it to the key alone",
			source);
	else if (length == 0)
		error_set(why, FAULT_BAD_CONFIG, "%s holds no key", source);
	else
		return xstrndup(text, length);
	return NULL;
}

static int read_output(int fd, struct buf *output, int64_t deadline, struct error *why)
{
	for (ssize_t got = 1; got > 0;) {
		int ready = interrupt_poll(&(struct pollfd){ fd, POLLIN }, 1, deadline, why);

		if (ready == 0)
			return error_set(
				why, FAULT_BAD_CONFIG,
				"it did not end in time; mend it, or raise key_command_timeout");
		if (ready < 0 || (got = io_read_some(fd, output, why)) < 0)
			return -1;
		if (output->length > COMMAND_OUTPUT_MAX)
			return error_set(why, FAULT_BAD_CONFIG,
					 "it prints more than %zu KiB; have it print the key alone",
					 COMMAND_OUTPUT_MAX / KIB);
	}
	return 0;
}

/* The command needs no other provider's key to find its own. */
static void list_environment(const struct provider *provider, struct strings *environment)
{
	strings_add(environment, "PWD=/");
	for (char **variable = environ; *variable; variable++)
		if (!is_key_variable(provider, *variable) && !text_after(*variable, "PWD="))
			strings_add(environment, *variable);
}

static int run_command(const struct provider *provider, struct buf *output, struct error *why)
{
	const char *command = json_get_string(provider->settings, "key_command");
	const char *timeout = json_get_string_or(provider->settings, "key_command_timeout", "30s");
	int64_t deadline = clock_ms() + duration_parse(timeout);
	AUTO_STRINGS struct strings environment = { 0 };

	list_environment(provider, &environment);
	/* Not in the workspace, whose files could change what it does. */
	struct child child = { .argv = (char *[]){ "/bin/sh", "-c", (char *)command, NULL },
			       .environment = environment.items,
			       .folder = "/",
			       .out = CHILD_PIPE,
			       .err = CHILD_INHERIT };

	if (child_start(&child, why) < 0)
		return -1;
	if (read_output(child.out_fd, output, deadline, why) < 0) {
		kill(-child.pid, SIGKILL);
		child_finish(&child, SECOND_MS);
		return -1;
	}
	int status = child_finish(&child, SECOND_MS);

	if (status != 0)
		return error_set(why, FAULT_BAD_CONFIG, "it %s", child_ending(status).text);
	return 0;
}

char *key_from_command(const struct provider *provider, struct error *why)
{
	AUTO_BUF struct buf output = { 0 };
	char *key = NULL;

	if (run_command(provider, &output, why) == 0) {
		/* Password managers print notes below the secret. */
		buf_truncate(&output, strcspn(buf_text(&output), "\n"));
		key = key_from_text(buf_text(&output), "its first line", why);
	}
	if (!key) {
		error_prefix(why, "the key_command of %s", provider->name);
		error_recast(why, FAULT_BAD_CONFIG);
	}
	return key;
}

char *key_file_path(void)
{
	AUTO_FREE char *folder = path_user_folder(USER_CONFIG);

	return folder ? xasprintf("%s/keys.json", folder) : NULL;
}

static int read_private(const char *path, struct buf *text, struct error *why)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct stat status;

	/* A home folder that is not ours, as under sudo -u, holds no key of ours. */
	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
		return 0;
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_sys(why, FAULT_BAD_CONFIG, "cannot read it");
	if (!S_ISREG(status.st_mode))
		return error_set(why, FAULT_BAD_CONFIG, "not a regular file");
	if (status.st_mode & (S_IRWXG | S_IRWXO))
		return error_set(why, FAULT_BAD_CONFIG,
				 "others have access to it; run chmod 600 on it");
	return io_read_all(fd, text, KEY_FILE_MAX, why);
}

static cJSON *parse_keys(struct buf *text, struct error *why)
{
	buf_puts(text, "");
	text_normalise(text);
	if (text_is_blank(text->data))
		return cJSON_CreateObject();
	AUTO_JSON cJSON *keys = json_parse(text->data, text->length, JSON_STRICT, why);
	bool valid = cJSON_IsObject(keys);

	JSON_EACH(key, keys)
		valid = valid && cJSON_IsString(key);
	if (valid)
		return TAKE(keys);
	/* Not the parser's own words, which may quote a key. */
	error_set(why, FAULT_BAD_CONFIG,
		  "expected JSON in UTF-8, as in {\"openai\": \"KEY\"}; mend or remove it");
	return NULL;
}

static cJSON *load(const char *path, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	cJSON *keys = path && read_private(path, &text, why) < 0 ? NULL : parse_keys(&text, why);

	if (!keys) {
		error_prefix(why, "%s", path);
		error_recast(why, FAULT_BAD_CONFIG);
	}
	return keys;
}

int key_file_get(const char *provider, char **key, struct error *why)
{
	AUTO_FREE char *path = key_file_path();
	AUTO_JSON cJSON *keys = load(path, why);
	const char *stored = json_get_string(keys, provider);

	*key = stored ? key_from_text(stored, provider, why) : NULL;
	if (stored && !*key)
		return error_prefix(why, "%s", path);
	return keys ? 0 : -1;
}

int key_file_list(struct strings *providers, struct error *why)
{
	AUTO_FREE char *path = key_file_path();
	AUTO_JSON cJSON *keys = load(path, why);

	JSON_EACH(key, keys)
		strings_add(providers, key->string);
	return keys ? 0 : -1;
}

/* The file is replaced by rename, so the lock is on its folder. */
static int lock_folder(struct error *why)
{
	AUTO_FREE char *folder = path_user_folder(USER_CONFIG);
	int64_t deadline = clock_ms() + LOCK_WAIT_MS;

	if (!folder)
		return error_set(why, FAULT_BAD_CONFIG, "there is no home folder; set HOME");
	if (file_make_folders(folder, 0700, why) < 0)
		return -1;
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (fd < 0 || errno != EWOULDBLOCK || clock_ms() > deadline)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot lock %s", folder);
		if (interrupt_poll(NULL, 0, clock_ms() + 5, why) < 0)
			return -1;
	}
	return TAKE_FD(fd);
}

static int save(const char *path, const cJSON *keys, struct error *why)
{
	/* file_replace keeps the mode of a file that is there. */
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	AUTO_BUF struct buf text = { 0 };

	if (fd < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", path);
	json_write(&text, keys);
	buf_putc(&text, '\n');
	return file_replace(path, text.data, text.length, why);
}

/* Sets the key, or removes it for NULL. Returns whether there was one. */
static int change(const char *provider, const char *key, struct error *why)
{
	AUTO_CLOSE int lock = lock_folder(why);
	AUTO_FREE char *path = key_file_path();
	AUTO_JSON cJSON *keys = lock < 0 ? NULL : load(path, why);

	if (!keys)
		return -1;
	AUTO_JSON cJSON *old = json_take(keys, provider);

	json_add_string(keys, provider, key);
	if ((old || key) && save(path, keys, why) < 0)
		return -1;
	return old != NULL;
}

int key_file_store(const char *provider, const char *key, struct error *why)
{
	AUTO_FREE char *bare = key_from_text(key, "what was given", why);

	return !bare || change(provider, bare, why) < 0 ? -1 : 0;
}

int key_file_remove(const char *provider, struct error *why)
{
	return change(provider, NULL, why);
}
