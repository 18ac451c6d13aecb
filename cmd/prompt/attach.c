#include "prompt/attach.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* About one random byte in ten is a control character. */
enum { CONTROLS_ONE_IN = 32 };

/* The way from here to an absolute path, or only its last name if it lies elsewhere. */
static char *shorten(const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	AUTO_FREE char *given = xstrndup(path, (size_t)(name - path));
	AUTO_FREE char *dir = realpath(given, NULL);
	AUTO_FREE char *here = getcwd(NULL, 0);

	if (!dir || !here || text_equal(dir, here) || text_equal(here, "/") ||
	    !path_is_within(dir, here))
		return xstrdup(name);
	return path_join(dir + strlen(here) + 1, name);
}

/* The name goes into the request, so it must be the same in every checkout and on every run. */
static char *choose_name(const char *path, size_t position)
{
	struct stat file;

	if (path_is_stdin(path))
		return xstrdup("stdin");
	if (text_after(path, "/dev/fd/") || (text_after(path, "/proc/") && strstr(path, "/fd/")) ||
	    stat(path, &file) < 0 || !S_ISREG(file.st_mode))
		return xasprintf("attachment-%zu", position);
	if (path[0] == '/')
		return shorten(path);
	while (text_after(path, "./"))
		path += 1 + strspn(path + 1, "/");
	return xstrdup(path);
}

static void add_image(cJSON *part, const char *media_type, const struct buf *bytes)
{
	AUTO_BUF struct buf encoded = { 0 };

	text_append_base64(&encoded, bytes->data, bytes->length);
	json_add_string(part, "media_type", media_type);
	json_add_string(part, "data", encoded.data);
}

/* Text has no NUL. If it is not UTF-8 either, it must have few control characters. */
static bool is_binary(const struct buf *bytes)
{
	size_t controls = 0;
	struct error ignored;

	if (strlen(bytes->data) != bytes->length)
		return true;
	if (text_check(bytes->data, bytes->length, &ignored) == 0)
		return false;
	for (const char *at = bytes->data; *at; at++)
		controls += (unsigned char)*at < ' ' && !strchr("\a\b\t\n\v\f\r\033", *at);
	return controls > bytes->length / CONTROLS_ONE_IN;
}

static int add_text(cJSON *part, struct buf *bytes, struct error *why)
{
	if (is_binary(bytes))
		return error_set(why, FAULT_BAD_INPUT,
				 "is binary; attach UTF-8 text, or a PNG, JPEG, GIF or WebP image");
	text_normalise(bytes);
	/* A diff or a log may quote a file in another encoding. Such bytes become U+FFFD. */
	json_add(part, "text", json_from_bytes(bytes->data, bytes->length));
	return 0;
}

static int add_part(cJSON *parts, const char *name, struct buf *bytes, struct error *why)
{
	const char *media_type = image_media_type(bytes->data, bytes->length);
	cJSON *part = json_add_object(parts, NULL);

	json_add_string(part, "type", media_type ? "image" : "file");
	json_add(part, "name", json_from_bytes(name, strlen(name)));
	if (!media_type)
		return add_text(part, bytes, why);
	add_image(part, media_type, bytes);
	return 0;
}

int attach_files(cJSON *parts, const struct strings *paths, struct error *why)
{
	size_t room = ATTACHMENTS_MAX;

	for (size_t i = 0; i < paths->count; i++) {
		const char *path = paths->items[i];
		AUTO_FREE char *name = choose_name(path, i + 1);
		AUTO_BUF struct buf bytes = { 0 };
		int status = file_read(path, &bytes, room, why);

		if (bytes.length > room)
			return error_set(
				why, FAULT_BAD_INPUT,
				"%s: takes the attachments past the limit of %zu MiB in all; "
				"leave it in the workspace for the model to read in parts",
				file_label(path), ATTACHMENTS_MAX / MIB);
		if (status < 0)
			return -1;
		room -= bytes.length;
		if (add_part(parts, name, &bytes, why) < 0)
			return error_prefix(why, "%s", file_label(path));
	}
	return 0;
}
