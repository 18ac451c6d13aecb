#include "bridge/reader.h"

struct cli_reader cli_reader_open(struct transcript *transcript, const char *format)
{
	static const struct {
		const char *name;
		decoder *decode;
	} families[] = {
		{ "claude", decode_claude }, { "codex", decode_codex },
		{ "dsh", decode_dsh },	     { "gemini", decode_gemini },
		{ "json", decode_summary },  { "kimi", decode_kimi },
		{ "mcode", decode_mcode },   { "opencode", decode_opencode },
		{ "pi", decode_pi },	     { "zcode", decode_zcode },
	};
	struct cli_reader reader = { .transcript = transcript,
				     .may_be_summary = text_equal(format, "auto") };

	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (text_equal(format, families[i].name))
			reader.decode = families[i].decode;
	return reader;
}

static cJSON *parse(const char *text, size_t length)
{
	struct error ignored;

	return json_parse(text, length, JSON_FRAGMENTS, &ignored);
}

/* Decodes the text, and returns whether it is JSON: one event, or a list of them. */
static bool decode(struct cli_reader *reader, const struct buf *text)
{
	AUTO_JSON cJSON *value = parse(text->data, text->length);

	for (const cJSON *event = cJSON_IsArray(value) ? json_first(value) : value; event;
	     event = event->next) {
		if (!cJSON_IsObject(event) || reader->transcript->is_abandoned)
			continue;
		reader->decode(reader->transcript, event);
		transcript_flush_calls(reader->transcript);
	}
	return value != NULL;
}

static void drop_bom(struct buf *text)
{
	if (text_after(buf_text(text), UTF8_BOM))
		buf_drop_front(text, strlen(UTF8_BOM));
}

/* An indented document opens and closes at the margin, so each is parsed once. */
static void take_line(struct cli_reader *reader)
{
	struct buf *line = &reader->line, *document = &reader->document;

	drop_bom(line);
	char first = buf_text(line)[0];
	bool is_inside = document->length > 0, opens = first == '{' || first == '[';

	if ((opens || !is_inside) && decode(reader, line))
		return;
	if (opens)
		buf_truncate(document, 0);
	else if (!is_inside)
		return;
	if (document->length + line->length > TRANSCRIPT_MAX) {
		transcript_lose(reader->transcript);
		buf_truncate(document, 0);
		return;
	}
	if (!opens || text_is_blank(line->data + 1))
		buf_append(document, line->data, line->length);
	if (first == '}' || first == ']') {
		decode(reader, document);
		buf_truncate(document, 0);
	}
}

static bool may_be_json(const struct cli_reader *reader)
{
	const char *start = reader->line.data;

	start = text_after(start, UTF8_BOM) ?: start;
	return reader->document.length > 0 || strchr("{[ \t\r\xEF", *start);
}

static void take_piece(struct cli_reader *reader, const char *bytes, size_t length)
{
	if (reader->is_skipping)
		return;
	if (reader->line.length + length > TRANSCRIPT_MAX) {
		transcript_lose(reader->transcript);
		reader->is_skipping = true;
		return;
	}
	buf_append(&reader->line, bytes, length);
	reader->is_skipping = !may_be_json(reader);
}

static void end_line(struct cli_reader *reader)
{
	if (!reader->is_skipping && reader->line.length > 0)
		take_line(reader);
	reader->is_skipping = false;
	buf_truncate(&reader->line, 0);
}

static void take_text(struct cli_reader *reader, const char *bytes, size_t length)
{
	if (reader->document.length + length <= TRANSCRIPT_MAX)
		buf_append(&reader->document, bytes, length);
	else
		transcript_abandon_text(reader->transcript);
}

void cli_reader_feed(struct cli_reader *reader, const char *bytes, size_t length)
{
	if (!reader->decode) {
		take_text(reader, bytes, length);
		return;
	}
	for (const char *end = bytes + length, *next; bytes < end; bytes = next) {
		const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));

		next = newline ? newline + 1 : end;
		take_piece(reader, bytes, (size_t)(next - bytes));
		if (newline)
			end_line(reader);
	}
}

/* An answer may be JSON too, or quote some. So a "text" field alone is not proof. */
static cJSON *parse_summary(const char *text, size_t length, bool is_whole_output)
{
	AUTO_JSON cJSON *value = text[strspn(text, " \t")] == '{' ? parse(text, length) : NULL;
	bool has_sign = json_get(value, "sessionID") || json_get(value, "tokens");
	bool is_bare = cJSON_GetArraySize(value) == (json_get(value, "error") ? 2 : 1);

	if (has_sign && json_get(value, "error"))
		return TAKE(value);
	return json_get_string(value, "text") && (has_sign || (is_whole_output && is_bare)) ?
		       TAKE(value) :
		       NULL;
}

static cJSON *find_summary(const struct buf *output)
{
	const char *text = output->data + strspn(output->data, " \t\n");
	const char *end = output->data + output->length;
	cJSON *found = parse_summary(text, (size_t)(end - text), true);

	while (!found && end > text) {
		const char *newline = memrchr(text, '\n', (size_t)(end - text));
		const char *start = newline ? newline + 1 : text;

		found = parse_summary(start, (size_t)(end - start), false);
		end = newline ?: text;
	}
	return found;
}

static bool is_cut_summary(const struct buf *output)
{
	AUTO_JSON cJSON *value = parse(output->data, output->length);

	return !value && text_after(output->data, "{\"text\"");
}

static void finish_text(struct cli_reader *reader, bool has_exited_well)
{
	struct buf *output = &reader->document;

	buf_puts(output, "");
	text_normalise(output);
	while (output->length > 0 && output->data[output->length - 1] == '\n')
		buf_truncate(output, output->length - 1);
	AUTO_JSON cJSON *summary = reader->may_be_summary ? find_summary(output) : NULL;

	if (summary) {
		decode_summary(reader->transcript, summary);
	} else if (has_exited_well && !(reader->may_be_summary && is_cut_summary(output))) {
		AUTO_JSON cJSON *text = json_from_bytes(output->data, output->length);

		transcript_replace(reader->transcript, CLI_TEXT, json_string(text));
		transcript_finish(reader->transcript);
	}
}

void cli_reader_finish(struct cli_reader *reader, bool has_exited_well)
{
	if (reader->transcript->is_abandoned)
		return;
	if (reader->decode)
		end_line(reader);
	else
		finish_text(reader, has_exited_well);
}

void cli_reader_release(struct cli_reader *reader)
{
	buf_release(&reader->line);
	buf_release(&reader->document);
}
