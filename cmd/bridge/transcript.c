#include "bridge/transcript.h"

#include <stdlib.h>

#include "base/text.h"

enum { NAME_MAX_BYTES = 512, LAST_ERROR_MAX = 2000, OPEN_CALLS_MAX = 256 };
/* A CLI may renew its login after the first 401. The same answer again and again is final. */
enum { REJECTED_KEYS_MAX = 3 };

static void emit(struct transcript *transcript, cJSON *event)
{
	if (transcript->has_emit_failed)
		cJSON_Delete(event);
	else if (transcript->emit(transcript->context, event, &transcript->emit_error) < 0)
		transcript->has_emit_failed = true;
}

static void keep_name(char **kept, const char *name)
{
	if (!name || !name[0] || strlen(name) > NAME_MAX_BYTES || text_equal(*kept, name))
		return;
	free(*kept);
	*kept = xstrdup(name);
}

void transcript_session(struct transcript *transcript, const char *id)
{
	keep_name(&transcript->totals->session, id);
}

void transcript_model(struct transcript *transcript, const char *name)
{
	keep_name(&transcript->totals->model, name);
}

/* The CLI is at work, even if it had said that it was finished. */
static void note_activity(struct transcript *transcript)
{
	transcript->totals->steps += !transcript->in_step;
	transcript->in_step = true;
	transcript->is_finished = transcript->is_closed = false;
}

static void clear_part(struct cli_text *part)
{
	buf_truncate(&part->whole, 0);
	buf_truncate(&part->cut, 0);
	part->shown = 0;
	part->ends_in_secret = false;
}

static void clear_reply(struct transcript *transcript)
{
	for (size_t kind = 0; kind < CLI_TEXT_KINDS; kind++)
		clear_part(&transcript->reply[kind]);
	transcript->has_lost_text = false;
}

static void grow(struct transcript *transcript, enum cli_text_kind kind, const char *text)
{
	struct cli_text *part = &transcript->reply[kind];

	note_activity(transcript);
	if (part->whole.length + strlen(text) <= TRANSCRIPT_MAX)
		json_join_fragment(&part->whole, &part->cut, text);
	else if (kind == CLI_TEXT)
		transcript->has_lost_text = true;
}

/* Masks the text that is not shown yet. Returns how much can be shown without splitting a secret.
 */
static size_t mask_new_text(struct transcript *transcript, struct cli_text *part)
{
	struct buf *whole = &part->whole;
	AUTO_BUF struct buf pending = { 0 };

	buf_append(&pending, buf_text(whole) + part->shown, whole->length - part->shown);
	buf_truncate(whole, part->shown);
	mask_stream(transcript->mask, &pending, whole, true);
	if (part->ends_in_secret && strstr(buf_text(whole) + part->shown, SECRET_MASK))
		transcript->has_split_secret = true;
	part->ends_in_secret = pending.length > 0;
	buf_append(whole, buf_text(&pending), pending.length);
	return whole->length - pending.length;
}

static void show(struct transcript *transcript, enum cli_text_kind kind, size_t end)
{
	struct cli_text *part = &transcript->reply[kind];

	if (end <= part->shown)
		return;
	AUTO_FREE char *text = xstrndup(part->whole.data + part->shown, end - part->shown);
	cJSON *event = event_new("delta");

	json_add_string(event, "kind", kind == CLI_TEXT ? "text" : "reasoning");
	json_add_string(event, "text", text);
	part->shown = end;
	emit(transcript, event);
}

void transcript_delta(struct transcript *transcript, enum cli_text_kind kind, const char *text)
{
	if (!text || !text[0])
		return;
	grow(transcript, kind, text);
	show(transcript, kind, mask_new_text(transcript, &transcript->reply[kind]));
}

void transcript_append(struct transcript *transcript, enum cli_text_kind kind, const char *text)
{
	if (!text || !text[0])
		return;
	if (transcript->reply[kind].whole.length > 0)
		grow(transcript, kind, "\n\n");
	grow(transcript, kind, text);
}

void transcript_replace(struct transcript *transcript, enum cli_text_kind kind, const char *text)
{
	struct cli_text *part = &transcript->reply[kind];

	if (!text)
		return;
	if (part->shown > 0)
		show(transcript, kind, part->whole.length);
	clear_part(part);
	transcript->has_lost_text &= kind != CLI_TEXT;
	transcript_append(transcript, kind, text);
}

void transcript_continue(struct transcript *transcript)
{
	struct cli_text *part = &transcript->reply[CLI_TEXT];

	if (transcript->earlier_text.length + part->whole.length > TRANSCRIPT_MAX)
		transcript_abandon_text(transcript);
	else
		buf_puts(&transcript->earlier_text, buf_text(&part->whole));
	clear_part(part);
	transcript->in_step = false;
}

void transcript_abandon_text(struct transcript *transcript)
{
	transcript_fail(transcript, FAULT_OUTPUT_TRUNCATED, 0, TRANSCRIPT_TOO_LONG);
	transcript->is_abandoned = true;
}

static void write_message(struct transcript *transcript)
{
	const struct buf *reasoning = &transcript->reply[CLI_REASONING].whole;
	cJSON *message = event_new("message");
	cJSON *ids = NULL;

	for (enum cli_text_kind kind = 0; kind < CLI_TEXT_KINDS; kind++)
		if (transcript->reply[kind].shown > 0)
			show(transcript, kind, transcript->reply[kind].whole.length);
	buf_puts(&transcript->earlier_text, buf_text(&transcript->reply[CLI_TEXT].whole));
	json_add_string(message, "role", "assistant");
	json_add_buf(message, "content", &transcript->earlier_text);
	json_add_string(message, "reasoning", reasoning->length > 0 ? reasoning->data : NULL);
	JSON_EACH(call, transcript->new_calls) {
		ids = ids ?: json_add_array(message, "call_ids");
		json_add_copy(ids, NULL, json_get(call, "id"));
	}
	emit(transcript, message);
	clear_reply(transcript);
	/* A result must follow its call's message, so earlier calls can no longer get one. */
	strings_release(&transcript->open_calls);
}

void transcript_remark(struct transcript *transcript)
{
	transcript_flush_calls(transcript);
	if (transcript->reply[CLI_TEXT].whole.length > 0)
		write_message(transcript);
	transcript->has_lost_text = false;
}

void transcript_lose(struct transcript *transcript)
{
	transcript->has_lost_text |= !transcript->is_finished;
}

static void add_arguments(cJSON *call, const cJSON *arguments)
{
	const char *source = json_string(arguments);
	struct error ignored;
	AUTO_JSON cJSON *parsed =
		source ? json_parse(source, strlen(source), JSON_STRICT, &ignored) : NULL;

	if (cJSON_IsObject(parsed ?: arguments)) {
		json_add_copy(call, "arguments", parsed ?: arguments);
		return;
	}
	json_add_object(call, "arguments");
	json_add_string(call, "invalid_arguments", source && source[0] ? source : NULL);
}

void transcript_call(struct transcript *transcript, const char *id, const char *name,
		     const cJSON *arguments)
{
	if (!id || strlen(id) > NAME_MAX_BYTES || strings_contain(&transcript->open_calls, id))
		return;
	cJSON *call = event_new("tool_call");

	json_add_string(call, "id", id);
	json_add_string(call, "name", name ?: "unknown");
	add_arguments(call, arguments);
	transcript->new_calls = transcript->new_calls ?: cJSON_CreateArray();
	json_add(transcript->new_calls, NULL, call);
	note_activity(transcript);
	transcript->has_called = true;
	transcript->retries = transcript->rejected_keys = 0;
	buf_truncate(&transcript->last_error.text, 0);
}

void transcript_flush_calls(struct transcript *transcript)
{
	if (!transcript->new_calls)
		return;
	/* Many CLIs report a step's calls one by one. Later ones join the first one's message. */
	if (transcript->open_calls.count == 0 || transcript->open_calls.count >= OPEN_CALLS_MAX ||
	    transcript->reply[CLI_TEXT].whole.length > 0)
		write_message(transcript);
	for (cJSON *call; (call = cJSON_DetachItemFromArray(transcript->new_calls, 0));) {
		strings_add(&transcript->open_calls, json_get_string(call, "id"));
		emit(transcript, call);
	}
	json_release(&transcript->new_calls);
}

static bool close_call(struct strings *open, const char *id)
{
	for (size_t i = 0; i < open->count; i++) {
		if (!text_equal(open->items[i], id))
			continue;
		AUTO_STRINGS struct strings before = *open;

		*open = (struct strings){ 0 };
		for (size_t j = 0; j < before.count; j++)
			if (j != i)
				strings_add(open, before.items[j]);
		return true;
	}
	return false;
}

void transcript_result(struct transcript *transcript, const char *id, const char *status,
		       const cJSON *content)
{
	AUTO_BUF struct buf text = { 0 };

	transcript_flush_calls(transcript);
	if (!close_call(&transcript->open_calls, id))
		return;
	cJSON *result = event_new("tool_result");

	content_append_text(&text, content);
	json_add_string(result, "id", id);
	json_add_string(result, "status", status);
	json_add_buf(result, "content", &text);
	emit(transcript, result);
	transcript->totals->denials += text_equal(status, "denied");
	transcript->in_step = transcript->marks_requests;
}

void transcript_request(struct transcript *transcript)
{
	transcript_remark(transcript);
	transcript->marks_requests = true;
	transcript->in_step = transcript->has_called = transcript->has_failed = false;
	note_activity(transcript);
}

void transcript_usage(struct transcript *transcript, struct usage usage)
{
	cJSON *event = event_new("usage");

	usage.cost_known &= usage.cost_usd >= 0 && usage.cost_usd < 1e9;
	usage_add(&transcript->totals->usage, &usage);
	transcript_flush_calls(transcript);
	json_add_integer(event, "step", transcript->totals->steps);
	usage_describe(event, &usage);
	usage_describe_as(event, "session_usage", &transcript->totals->usage);
	emit(transcript, event);
}

static void set_last_error(struct transcript *transcript, enum fault fault, int64_t status,
			   const char *text)
{
	struct cli_error *last_error = &transcript->last_error;

	text = text ?: "";
	last_error->fault = fault;
	last_error->status = status;
	buf_truncate(&last_error->text, 0);
	buf_append(&last_error->text, text, text_floor(text, strnlen(text, LAST_ERROR_MAX)));
	transcript->is_finished = false;
}

void transcript_retry(struct transcript *transcript, int64_t status, const char *reason,
		      int64_t delay_ms)
{
	cJSON *event = event_new("retry");

	set_last_error(transcript, FAULT_AGENT_FAILED, status, reason);
	clear_reply(transcript);
	transcript->has_failed = transcript->is_closed = false;
	json_add_string(event, "reason", transcript->last_error.text.data);
	json_add_integer(event, "attempt", ++transcript->retries);
	json_add_integer(event, "delay_ms", MAX(delay_ms, 0));
	emit(transcript, event);
	if (status == 401 && ++transcript->rejected_keys >= REJECTED_KEYS_MAX)
		transcript->has_failed = transcript->is_abandoned = true;
}

void transcript_finish(struct transcript *transcript)
{
	transcript->is_finished = true;
	transcript->has_failed = false;
	buf_truncate(&transcript->last_error.text, 0);
}

void transcript_fail(struct transcript *transcript, enum fault fault, int64_t status,
		     const char *text)
{
	set_last_error(transcript, fault, status, text);
	transcript->has_failed = true;
}

char *transcript_take_answer(struct transcript *transcript, struct error *why)
{
	AUTO_FREE char *answer = xasprintf("%s%s", buf_text(&transcript->earlier_text),
					   buf_text(&transcript->reply[CLI_TEXT].whole));

	write_message(transcript);
	if (!transcript->has_emit_failed)
		return TAKE(answer);
	*why = transcript->emit_error;
	return NULL;
}

void transcript_release(struct transcript *transcript)
{
	for (size_t kind = 0; kind < CLI_TEXT_KINDS; kind++) {
		buf_release(&transcript->reply[kind].whole);
		buf_release(&transcript->reply[kind].cut);
	}
	buf_release(&transcript->earlier_text);
	json_release(&transcript->new_calls);
	strings_release(&transcript->open_calls);
	buf_release(&transcript->last_error.text);
}

void cli_totals_release(struct cli_totals *totals)
{
	free(totals->session);
	free(totals->model);
}
