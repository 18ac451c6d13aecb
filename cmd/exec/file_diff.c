#include "exec/file_diff.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "workspace/diff_part.h"

#define CHECKSUM_DIGITS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/="
enum { CHECKSUM_MIN = 28, CHECKSUM_MAX = 140, PASSAGE_SCORE = 12, SMALL_BINARY_MAX = 512 };

/* Bytes are no guide, since a NUL in a comment makes any source look binary. */
static const char binary_extensions[] =
	"png jpg jpeg gif webp avif heic bmp ico icns tif tiff psd pdf ttf otf ttc woff woff2 eot"
	" mp3 mp4 m4a mov avi mkv webm ogg opus wav flac doc docx xls xlsx ppt pptx odt ods odp"
	" zip gz tgz bz2 xz zst 7z rar tar jar war aar apk whl deb rpm iso dmg"
	" a o so dll dylib exe lib class pyc wasm mo bin db sqlite sqlite3 parquet npy npz pkl pt"
	" onnx safetensors gguf der p12 jks";

static const char lockfiles[] =
	"package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock deno.lock Cargo.lock"
	" go.sum poetry.lock uv.lock pdm.lock Pipfile.lock Gemfile.lock composer.lock flake.lock"
	" mix.lock pubspec.lock packages.lock.json Package.resolved";

static void read_header_line(struct file_diff *diff, const char *line, size_t length)
{
	const char *from = text_after(line, "rename from "), *to = text_after(line, "rename to ");
	bool ends_in_mode = text_after(line, "index ") || text_after(line, "new file mode ");

	if (from)
		diff->renamed_from = diff_part_read_path(from, strcspn(from, "\n"));
	if (to)
		diff->path = diff_part_read_path(to, strcspn(to, "\n"));
	diff->is_binary |= text_after(line, "Binary files ") != NULL;
	diff->is_deleted |= text_after(line, "deleted file mode ") != NULL;
	diff->is_link |= ends_in_mode && text_after(line + length - strlen(" 120000"), " 120000");
	diff->is_submodule |=
		ends_in_mode && text_after(line + length - strlen(" 160000"), " 160000");
}

static bool is_text_byte(char byte)
{
	return byte == '\t' || byte == '\n' || (byte >= ' ' && byte <= '~');
}

/* Measures the stretch that these bytes start with, and says whether it is a passage of text. Text
 * scores 1 a byte and anything else -2, so a few odd bytes do not end a passage, and compressed
 * data has about ten short ones in a megabyte. */
static size_t next_stretch(const char *bytes, size_t length, bool *is_passage)
{
	long score = 0, best = 0;
	size_t seen = 0, end = 0;

	while (seen < length && score >= 0 && best - score < PASSAGE_SCORE) {
		score += is_text_byte(bytes[seen++]) ? 1 : -2;
		if (score > best) {
			best = score;
			end = seen;
		}
	}
	*is_passage = best >= PASSAGE_SCORE;
	return *is_passage ? end : seen;
}

/* Appends each passage as a hunk. `number` is that of the first line of the bytes. */
static void append_passages(struct buf *out, const struct buf *bytes, long number)
{
	for (size_t at = 0; at < bytes->length;) {
		bool is_passage;
		size_t end = at + next_stretch(bytes->data + at, bytes->length - at, &is_passage);

		if (is_passage)
			buf_printf(out, "@@ +%ld @@\n+", number);
		for (; at < end; at++) {
			number += bytes->data[at] == '\n';
			if (is_passage && bytes->data[at] != '\n')
				buf_putc(out, bytes->data[at]);
			else if (is_passage && at + 1 < end)
				buf_puts(out, "\n+");
		}
		if (is_passage)
			buf_putc(out, '\n');
	}
}

/* Cuts the diff of a binary file down to the text that its new side holds. */
static void keep_passages(struct file_diff *diff)
{
	const char *end = diff->text.data + diff->text.length;
	AUTO_BUF struct buf hunk = { 0 };
	struct buf out = { 0 };
	long number = 0;

	buf_append(&out, diff->text.data, diff->header_length);
	for (const char *line = diff->text.data + diff->header_length, *stop; line < end;
	     line = stop + 1) {
		stop = memchr(line, '\n', (size_t)(end - line)) ?: end - 1;
		if (*line == '@') {
			append_passages(&out, &hunk, number);
			buf_truncate(&hunk, 0);
			number = strtol(strchr(line, '+') ?: "0", NULL, 10);
		} else if (*line == ' ' || *line == '+') {
			buf_append(&hunk, line + 1, (size_t)(stop - line));
		}
	}
	append_passages(&out, &hunk, number);
	buf_release(&diff->text);
	diff->text = out;
}

static void read_header(struct file_diff *diff, const char *prefix)
{
	const char *line = diff->text.data;

	for (size_t size; *line && !text_after(line, "@@ "); line += size + (line[size] == '\n')) {
		size = strcspn(line, "\n");
		read_header_line(diff, line, size);
	}
	diff->header_length = (size_t)(line - diff->text.data);
	if (diff->path)
		return;
	diff->path = diff_part_path(diff->text.data, prefix);
	/* A submodule with uncommitted changes has no line that gives its mode. */
	diff->is_submodule |= !strstr(diff->text.data, "\nindex ") && *line;
}

void file_diff_parse(struct file_diff *diff, const char *part, size_t length, const char *prefix)
{
	buf_append(&diff->text, part, length);
	read_header(diff, prefix);
	diff->has_nul = memchr(part, '\0', length) != NULL;
	if (diff->has_nul && file_diff_has_binary_name(diff) &&
	    length - diff->header_length > SMALL_BINARY_MAX)
		keep_passages(diff);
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
	return word_is_listed_caseless(extension_of(diff->path), binary_extensions);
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
		bool is_text = is_text_byte(line->data[i]);

		if (is_text || was_text)
			buf_putc(out, is_text ? line->data[i] : '?');
		was_text = is_text;
	}
}

void file_diff_render(struct file_diff *diff, struct checkout_secrets *secrets, bool is_public)
{
	const char *line = diff->text.data + diff->header_length;
	const char *end = diff->text.data + diff->text.length;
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
		if (diff->has_nul)
			append_printable(&out, &rest);
		else
			text_append_visible(&out, rest.data, rest.length, TEXT_LINES);
		buf_putc(&out, '\n');
	}
	buf_release(&diff->text);
	diff->text = out;
}

/* The length of a checksum that starts here, with its algorithm's name; or 0. A bare run of digits
 * could be the commit of a git dependency, which the model must see. */
static size_t checksum_length(const char *text)
{
	static const char *const marks[] = { "sha512-", "sha384-", "sha256-",	    "sha1-",
					     "sha256:", "h1:",	   "checksum = \"", "checksum: " };

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const char *digits = text_after(text, marks[i]);
		size_t length = digits ? strspn(digits, CHECKSUM_DIGITS) : 0;

		if (length >= CHECKSUM_MIN && length <= CHECKSUM_MAX &&
		    strchr("\"'}, \n", digits[length]))
			return (size_t)(digits - text) + length;
	}
	return 0;
}

void file_diff_shorten_lockfile(struct file_diff *diff)
{
	struct buf out = { 0 };

	if (!word_is_listed_caseless(basename(diff->path), lockfiles))
		return;
	buf_append(&out, diff->text.data, diff->header_length);
	buf_puts(&out, "HASH stands for a checksum.\n");
	for (const char *at = diff->text.data + diff->header_length; *at;) {
		size_t length = checksum_length(at);

		if (length > 0)
			buf_puts(&out, "HASH");
		else
			buf_putc(&out, *at);
		at += MAX(length, (size_t)1);
	}
	buf_release(&diff->text);
	diff->text = out;
}
