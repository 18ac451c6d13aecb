#include "provider/keys.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/text.h"
#include "base/url.h"
#include "proc/capture.h"
#include "proc/environment.h"
#include "secret/secret.h"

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

/* The command needs no other provider's key to find its own. */
static bool is_not_key(const void *provider, const char *variable)
{
	return !provider_is_key_variable(provider, variable);
}

static int run_command(const struct provider *provider, struct buf *output, struct error *why)
{
	const char *command = json_get_string(provider->settings, "key_command");
	const char *timeout = json_get_string_or(provider->settings, "key_command_timeout", "30s");
	AUTO_CAPTURE struct capture capture = { .timeout_ms = duration_parse(timeout),
						.max = COMMAND_OUTPUT_MAX };
	AUTO_STRINGS struct strings environment = { 0 };

	environment_inherit_if(&environment, is_not_key, provider);
	environment_set(&environment, "PWD", "/");
	/* The command runs in /, because files in the workspace could change what it does. */
	struct child child = { .argv = (char *[]){ "/bin/sh", "-c", (char *)command, NULL },
			       .environment = environment.items,
			       .dir = "/",
			       .out = CHILD_PIPE,
			       .err = CHILD_INHERIT };

	if (child_run(&child, &capture, why) < 0)
		return -1;
	if (capture.ending == CAPTURE_TIMED_OUT)
		return error_set(why, FAULT_BAD_CONFIG,
				 "it did not end in time; fix it, or raise key_command_timeout");
	if (capture.ending == CAPTURE_TOO_LONG)
		return error_set(why, FAULT_BAD_CONFIG,
				 "it prints more than %zu KiB; have it print the key alone",
				 COMMAND_OUTPUT_MAX / KIB);
	if (capture.status != 0)
		return error_set(why, FAULT_BAD_CONFIG, "it %s", child_ending(capture.status).text);
	buf_append(output, buf_text(&capture.out), capture.out.length);
	return 0;
}

static int read_output(const struct provider *provider, struct buf *output, char **key,
		       struct aws_credentials *aws, struct error *why)
{
	if (json_get(provider->settings, "aws_service") && text_after(buf_text(output), "{")) {
		if (aws_credentials_from_json(aws, output->data, why) < 0)
			return -1;
		free(TAKE(*key));
		return 0;
	}
	/* Password managers print notes below the secret. */
	buf_truncate(output, strcspn(buf_text(output), "\n"));
	char *line = key_from_text(buf_text(output), "its first line", why);

	if (!line)
		return -1;
	aws_credentials_release(aws);
	free(*key);
	*key = line;
	return 0;
}

int key_from_command(const struct provider *provider, char **key, struct aws_credentials *aws,
		     struct error *why)
{
	AUTO_BUF struct buf output = { 0 };

	if (run_command(provider, &output, why) == 0 &&
	    read_output(provider, &output, key, aws, why) == 0)
		return 0;
	error_prefix(why, "the key_command of %s", provider->name);
	return error_recast(why, FAULT_BAD_CONFIG);
}

char *key_file_path(void)
{
	AUTO_FREE char *dir = path_user_dir(USER_CONFIG);

	return dir ? path_join(dir, "keys.json") : NULL;
}

static int read_private(const char *path, struct buf *text, struct error *why)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct stat status;

	/* A home directory that is not ours, as under sudo -u, holds no key of ours. */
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
	/* The parser's message is replaced, because it may quote a key. */
	error_set(why, FAULT_BAD_CONFIG,
		  "expected JSON in UTF-8, as in {\"openai\": \"KEY\"}; fix or remove it");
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

/* The file is replaced by rename, so the lock is on its directory. */
static int lock_key_file(struct error *why)
{
	AUTO_FREE char *dir = path_user_dir(USER_CONFIG);

	if (!dir)
		return error_set(why, FAULT_BAD_CONFIG, "there is no home directory; set HOME");
	return lock_dir(dir, clock_ms() + LOCK_WAIT_MS, why);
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
	AUTO_CLOSE int lock = lock_key_file(why);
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

/* `name` ends in its '='. Any long value may be a key, under a name that we do not know. */
static bool parameter_is_key(const char *name, const char *value)
{
	if (strcasestr(name, "version"))
		return false;
	return name_suggests_secret(name) || strcasestr(name, "auth") || strcasestr(name, "sig") ||
	       strcasecmp(name, "code=") == 0 || secret_if_real(value);
}

static void add_key(struct strings *keys, const char *key)
{
	if (*key && !strings_contain(keys, key))
		strings_add(keys, key);
}

static void add_encoded_key(struct strings *keys, const char *encoded)
{
	AUTO_BUF struct buf decoded = { 0 };

	url_append_decoded(&decoded, encoded);
	add_key(keys, encoded);
	add_key(keys, decoded.data);
}

/* The password is the key. Where there is none, the user name is. */
static char *extract_from_userinfo(struct strings *keys, const char *userinfo, const char *mask)
{
	const char *colon = strchr(userinfo, ':');
	bool has_password = colon && colon[1];
	AUTO_FREE char *user = xstrndup(userinfo, strcspn(userinfo, ":"));
	AUTO_BUF struct buf login = { 0 }, basic = { 0 };
	bool user_is_key = !has_password || secret_if_real(user);

	if (has_password)
		add_encoded_key(keys, colon + 1);
	if (user_is_key)
		add_encoded_key(keys, user);
	/* libcurl sends both in an Authorization header, in this form. */
	url_append_decoded(&login, userinfo);
	buf_puts(&login, colon ? "" : ":");
	text_append_base64(&basic, login.data, login.length);
	add_key(keys, basic.data);
	return user_is_key ? xstrdup(mask) : xasprintf("%s:%s", user, mask);
}

static char *extract_from_query(struct strings *keys, const char *query, const char *mask)
{
	AUTO_FREE char *copy = xstrdup(query);
	struct buf masked = { 0 };

	for (char *rest = copy, *parameter; (parameter = strsep(&rest, "&"));) {
		const char *equals = strchr(parameter, '=');
		const char *value = equals ? equals + 1 : parameter;
		AUTO_FREE char *name = xstrndup(parameter, (size_t)(value - parameter));
		bool is_key = parameter_is_key(name, value);

		if (is_key)
			add_encoded_key(keys, value);
		buf_printf(&masked, "%s%s%s", name, is_key ? mask : value, rest ? "&" : "");
	}
	return masked.data;
}

/* Adds the URL's keys to the list, and returns the URL with the mask in their place. */
static char *extract_from_url(struct strings *keys, const char *text, const char *mask)
{
	AUTO_URL struct url url;

	/* In a malformed URL there is no telling which part is a key. */
	if (!url_parse(&url, text) || !url_is_http(&url))
		return xstrdup(strpbrk(text, "@?") ? mask : text);
	struct url masked = url;
	AUTO_FREE char *userinfo =
		url.userinfo ? extract_from_userinfo(keys, url.userinfo, mask) : NULL;
	AUTO_FREE char *query = url.query ? extract_from_query(keys, url.query, mask) : NULL;

	masked.userinfo = userinfo;
	masked.query = query;
	return url_format(&masked);
}

void keys_find_in_url(struct strings *keys, const char *url)
{
	free(extract_from_url(keys, url, ""));
}

char *keys_mask_url(const char *url, const char *mask)
{
	AUTO_STRINGS struct strings keys = { 0 };

	return extract_from_url(&keys, url, mask);
}
