/* Compares a conversation with the recorded one, and describes the first difference. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/digest.h"
#include "base/text.h"
#include "run/recording.h"

#define TEMP_PREFIX "/agentpipe-"
#define TEMP_RANDOM_LENGTH 6
/* The member that marks a recorded event once it has matched. Compaction may then cut the two. */
#define MATCHED "matched"

/* Of a text, around the first byte that differs. Both must fit in one error. */
enum { SHOWN_BEFORE = 80, SHOWN_AFTER = 200 };

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-';
}

/* Replaces a directory's path wherever it is not part of a longer name. The caller frees the
 * result.
 */
static char *replace_dir(const char *text, const char *from, const char *to)
{
	struct buf out = { 0 };
	size_t length = from ? strlen(from) : 0;
	const char *rest = text;

	for (const char *at; length > 1 && (at = strstr(rest, from)); rest = at + length) {
		bool is_whole = (at == text || !is_name_character(at[-1])) &&
				!is_name_character(at[length]);

		buf_append(&out, rest, (size_t)(at - rest));
		buf_puts(&out, is_whole ? to : from);
	}
	buf_puts(&out, rest);
	return buf_detach(&out);
}

void recording_relocate(const struct recording *recording, cJSON *event, const char *workspace)
{
	if (!recording->has_moved)
		return;
	if (cJSON_IsString(event)) {
		AUTO_FREE char *old = event->valuestring;

		event->valuestring = replace_dir(old, recording->workspace, workspace);
	}
	for (cJSON *member = event->child; member; member = member->next)
		recording_relocate(recording, member, workspace);
}

/* The tools' private directory has a new name in each run. */
static char *without_temp_names(const char *text)
{
	struct buf out = { 0 };
	const char *rest = text;

	for (const char *at; (at = strstr(rest, TEMP_PREFIX));) {
		const char *start = at, *name = at + strlen(TEMP_PREFIX), *end = name;

		while (isalnum((unsigned char)*end))
			end++;
		while (start > rest && (is_name_character(start[-1]) || strchr("/.", start[-1])))
			start--;
		bool is_ours = end - name == TEMP_RANDOM_LENGTH;

		buf_append(&out, rest, (size_t)((is_ours ? start : end) - rest));
		buf_puts(&out, is_ours ? "$TMPDIR" : "");
		rest = end;
	}
	buf_puts(&out, rest);
	return buf_detach(&out);
}

/* A check's output has its hints among its lines, and so has any result in an older recording. */
static void drop_hints(struct buf *text)
{
	AUTO_FREE char *whole = buf_detach(text);

	for (const char *line = whole, *next; *line; line = next) {
		next = strchrnul(line, '\n');
		next += *next == '\n';
		if (!text_after(line, "[sandbox: "))
			buf_append(text, line, (size_t)(next - line));
	}
}

/* What the model is shown of a message, a call or a result, or of none. The caller frees it. */
static char *text_of(const cJSON *event)
{
	const cJSON *content = json_get(event, "content");
	AUTO_BUF struct buf text = { 0 };

	content_append_paragraphs(&text, content);
	/* A recording must outlive a change to our own prompt. */
	uint64_t builtin = (uint64_t)json_get_integer(event, "builtin_bytes", 0);

	if (builtin > 0 && builtin <= text.length)
		buf_drop_front(&text, text_floor(text.data, builtin));
	drop_hints(&text);
	JSON_EACH(part, content) {
		const char *data = json_get_string_or(part, "data", "");

		if (part_is_image(part))
			buf_printf(&text, "\n[image %.16s]", digest_of(data, strlen(data)).text);
	}
	if (json_get(event, "arguments")) {
		buf_printf(&text, "%s ", json_get_string_or(event, "name", ""));
		json_write(&text, call_sent_arguments(event));
	}
	return without_temp_names(buf_text(&text));
}

/* Two events that can stand for each other get the same words. The caller frees them. */
static char *kind_of(const cJSON *event)
{
	static const char *const purposes[][2] = {
		{ "system", "the system prompt" },
		{ "terms", "the list of checks, rules and schema" },
		{ "fix", "a request for a fix" },
		{ "test", "the request to test the work" },
		{ "hook", "the failure of an --after-change hook" }
	};
	const char *status = json_get_string(event, "status"),
		   *role = json_get_string(event, "role");

	if (!event)
		return xstrdup("nothing");
	if (json_member_is(event, "type", "tool_result"))
		return xasprintf("the result (%.20s) of %.64s", status ?: "ok",
				 json_get_string(event, "name") ?: "a call");
	if (json_get(event, "arguments"))
		return xstrdup("a call");
	for (size_t i = 0; i < COUNT_OF(purposes); i++)
		if (json_member_is(event, "purpose", purposes[i][0]))
			return xstrdup(purposes[i][1]);
	return xstrdup(event_is_task(event)	  ? "the prompt" :
		       text_equal(role, "system") ? "the prompt's system message" :
		       text_equal(role, "user")	  ? "a notice" :
						    "a reply of the model");
}

/* Quotes from the start of the line that holds `offset`. */
static void append_excerpt(struct buf *out, const char *text, size_t offset)
{
	const char *line_break = memrchr(text, '\n', offset);
	size_t line = line_break ? (size_t)(line_break + 1 - text) : 0;
	size_t from = text_floor(text, MAX(line + SHOWN_BEFORE, offset) - SHOWN_BEFORE);
	size_t to = text_floor(text, offset + strnlen(text + offset, SHOWN_AFTER));
	AUTO_FREE char *excerpt = xstrndup(text + from, to - from);

	buf_puts(out, from > line ? "..." : "");
	json_write_string(out, excerpt);
	buf_puts(out, text[to] ? "..." : "");
}

static void append_event(struct buf *out, const cJSON *event, const char *text, size_t offset)
{
	AUTO_FREE char *kind = kind_of(event);

	buf_puts(out, kind);
	if (!event)
		return;
	buf_putc(out, ' ');
	if (!text[offset] && (offset == 0 || text[offset - 1] == '\n'))
		buf_puts(out, "ending there");
	else
		append_excerpt(out, text, offset);
}

/* `near` gives the line if the recording has nothing there. */
static int mismatch(const struct recording *recording, const cJSON *near, const char *how,
		    struct error *why)
{
	return error_set(why, FAULT_REPLAY_MISMATCH, "the run departs from %s:%" PRId64 ": %s",
			 recording->name, json_get_integer(near, RECORDED_LINE, 1), how);
}

int recording_goes_on(const struct recording *recording, const cJSON *message, const char *does,
		      struct error *why)
{
	AUTO_FREE char *text = text_of(message);
	AUTO_BUF struct buf how = { 0 };

	buf_puts(&how, "the recording goes on with ");
	append_event(&how, message, text, 0);
	buf_printf(&how, ", but this run %s", does);
	return mismatch(recording, message, how.data, why);
}

struct recording_comparison {
	struct recording *recording;
	const char *workspace;
	const cJSON *latest; /* of the recorded events that were looked at */
};

static int explain(const struct recording_comparison *comparison, const cJSON *recorded,
		   const char *then, const cJSON *live, const char *now, struct error *why)
{
	AUTO_BUF struct buf how = { 0 };
	size_t offset = 0, line = 1;

	for (; then[offset] && then[offset] == now[offset]; offset++)
		line += then[offset] == '\n';
	if (line > 1)
		buf_printf(&how, "from line %zu of the text, ", line);
	buf_puts(&how, "the recording has ");
	append_event(&how, recorded, then, offset);
	buf_puts(&how, ", and this run has ");
	append_event(&how, live, now, offset);
	return mismatch(comparison->recording, comparison->latest, how.data, why);
}

/* Whether a message holds only our own words, which may change between releases. */
static bool is_all_ours(const cJSON *event)
{
	return json_member_is(event, "purpose", "notice") ||
	       json_member_is(event, "purpose", "test");
}

/* Either may be NULL. */
static int compare_events(struct recording_comparison *comparison, cJSON *recorded,
			  const cJSON *live, struct error *why)
{
	struct recording *recording = comparison->recording;

	comparison->latest = json_get(recorded, RECORDED_LINE) ? recorded : comparison->latest;
	if ((!recorded && !live) || (live && json_get(recorded, MATCHED)))
		return 0;
	AUTO_FREE char *kind_then = kind_of(recorded), *kind_now = kind_of(live);
	AUTO_FREE char *then = text_of(recorded), *now = text_of(live);

	if (!text_equal(then, now) && !json_get_bool(recorded, "varies") &&
	    !is_all_ours(recorded)) {
		AUTO_FREE char *moved =
			replace_dir(then, recording->workspace, comparison->workspace);

		if (!text_equal(moved, now))
			return explain(comparison, recorded, moved, live, now, why);
	}
	if (!text_equal(kind_then, kind_now))
		return explain(comparison, recorded, then, live, now, why);
	if (!text_equal(then, now) && recording->workspace && strstr(then, recording->workspace))
		recording->has_moved = true;
	json_add_bool(recorded, MATCHED, true);
	return 0;
}

static struct message message_at(const struct conversation *conversation, size_t index)
{
	return index < conversation->count ? conversation->messages[index] : (struct message){ 0 };
}

static struct call call_at(const struct message *message, size_t index)
{
	return index < message->call_count ? message->calls[index] : (struct call){ 0 };
}

int recording_compare(struct recording *recording, const struct conversation *conversation,
		      const char *workspace, struct error *why)
{
	struct recording_comparison comparison = { recording, workspace };

	for (size_t i = 0; i < MAX(recording->conversation.count, conversation->count); i++) {
		struct message recorded = message_at(&recording->conversation, i);
		struct message live = message_at(conversation, i);

		if (compare_events(&comparison, recorded.event, live.event, why) < 0)
			return -1;
		for (size_t j = 0; j < MAX(recorded.call_count, live.call_count); j++) {
			struct call then = call_at(&recorded, j), now = call_at(&live, j);

			if (compare_events(&comparison, then.event, now.event, why) < 0 ||
			    compare_events(&comparison, then.result, now.result, why) < 0)
				return -1;
		}
	}
	return 0;
}
