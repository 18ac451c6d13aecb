#include "exec/file_diff.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

#define FIRST_LINE "diff --git "

/* Bytes are no guide, since a NUL in a comment makes any source look binary. */
static const char binary_extensions[] =
	" png jpg jpeg gif webp avif heic bmp ico icns tif tiff psd pdf ttf otf ttc woff woff2 eot"
	" mp3 mp4 m4a mov avi mkv webm ogg opus wav flac doc docx xls xlsx ppt pptx odt ods odp"
	" zip gz tgz bz2 xz zst 7z rar tar jar war aar apk whl deb rpm iso dmg"
	" a o so dll dylib exe lib class pyc wasm mo bin db sqlite sqlite3 parquet npy npz pkl pt"
	" onnx safetensors gguf der p12 jks ";

/* The path at the start of a line's rest. git quotes it as C does if it has odd bytes. */
static char *read_path(const char *text, size_t unquoted_length)
{
	static const char letters[] = "abtnvfr";
	AUTO_BUF struct buf path = { 0 };

	if (*text != '"')
		return xstrndup(text, unquoted_length);
	for (const char *at = text + 1; *at && *at != '"'; at++) {
		if (*at != '\\' || !*++at || *at == '\\' || *at == '"') {
			buf_putc(&path, *at);
		} else if (strchr(letters, *at)) {
			buf_putc(&path, (char)('\a' + (strchr(letters, *at) - letters)));
		} else {
			buf_putc(&path,
				 (char)((at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0')));
			at += 2;
		}
	}
	return buf_detach(&path);
}

static void read_header_line(struct file_diff *diff, const char *line, size_t length)
{
	const char *from = text_after(line, "rename from "), *to = text_after(line, "rename to ");
	bool ends_in_mode = text_after(line, "index ") || text_after(line, "new file mode ");

	if (from)
		diff->renamed_from = read_path(from, strcspn(from, "\n"));
	if (to)
		diff->path = read_path(to, strcspn(to, "\n"));
	diff->is_binary |= text_after(line, "Binary files ") != NULL;
	diff->is_deleted |= text_after(line, "deleted file mode ") != NULL;
	diff->is_link |= ends_in_mode && text_after(line + length - strlen(" 120000"), " 120000");
	diff->is_submodule |=
		ends_in_mode && text_after(line + length - strlen(" 160000"), " 160000");
}

void file_diff_parse(struct file_diff *diff, const char *part, size_t length, const char *prefix)
{
	buf_append(&diff->text, part, length);
	const char *line = diff->text.data, *names = text_after(line, FIRST_LINE) ?: line;

	for (size_t size; *line && !text_after(line, "@@ "); line += size + (line[size] == '\n')) {
		size = strcspn(line, "\n");
		read_header_line(diff, line, size);
	}
	diff->header_length = (size_t)(line - diff->text.data);
	if (diff->path)
		return;
	/* Without a rename, the line has one path twice: "a/PATH b/PATH". */
	AUTO_FREE char *old = read_path(names, (strcspn(names, "\n") + 1 - strlen(prefix)) / 2);

	diff->path = xstrdup(text_after(old, "a/") ?: old);
	/* A submodule with uncommitted changes has no line that gives its mode. */
	diff->is_submodule |= !strstr(diff->text.data, "\nindex ") && *line;
}

void file_diff_release(struct file_diff *diff)
{
	free(diff->path);
	free(diff->renamed_from);
	buf_release(&diff->text);
}

static const char *extension_of(const char *path)
{
	const char *dot = strrchr(basename(path), '.');

	return dot ? dot + 1 : "";
}

bool file_diff_has_binary_name(const struct file_diff *diff)
{
	AUTO_FREE char *word = xasprintf(" %s ", extension_of(diff->path));

	return !strchr(extension_of(diff->path), ' ') && strcasestr(binary_extensions, word);
}

bool file_diff_changes_kind(const struct file_diff *diff)
{
	return diff->renamed_from &&
	       strcasecmp(extension_of(diff->renamed_from), extension_of(diff->path)) != 0;
}

/* In a file with a NUL, each run of bytes that are not ASCII text becomes one question mark. */
static void append_printable(struct buf *out, const struct buf *line)
{
	bool was_text = true;

	for (size_t i = 0; i < line->length; i++) {
		bool is_text =
			line->data[i] == '\t' || (line->data[i] >= ' ' && line->data[i] <= '~');

		if (is_text || was_text)
			buf_putc(out, is_text ? line->data[i] : '?');
		was_text = is_text;
	}
}

void file_diff_render(struct file_diff *diff, struct checkout_secrets *secrets, bool is_public)
{
	const char *line = diff->text.data + diff->header_length;
	const char *end = diff->text.data + diff->text.length;
	bool has_nul = memchr(line, '\0', (size_t)(end - line));
	struct buf out = { 0 };
	long number = 0;

	text_append_visible(&out, diff->text.data, diff->header_length, TEXT_LINES);
	diff->header_length = out.length;
	for (const char *stop; line < end; line = stop + 1) {
		AUTO_BUF struct buf rest = { 0 };

		stop = memchr(line, '\n', (size_t)(end - line)) ?: end;
		if (*line == '@')
			number = strtol(strchr(line, '+') ?: "0", NULL, 10);
		else if (*line == ' ' || *line == '+')
			buf_printf(&out, "%ld ", number++);
		buf_putc(&out, *line);
		buf_append(&rest, line + 1, (size_t)MAX(stop - line - 1 - (stop[-1] == '\r'), 0));
		if (!is_public || *line == '-' || *line == '@')
			checkout_secrets_mask(secrets, &rest);
		if (has_nul)
			append_printable(&out, &rest);
		else
			text_append_visible(&out, rest.data, rest.length, TEXT_LINES);
		buf_putc(&out, '\n');
	}
	buf_release(&diff->text);
	diff->text = out;
}
