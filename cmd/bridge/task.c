#include "bridge/task.h"

#include <unistd.h>

#include "base/text.h"
#include "provider/conversation.h"

static void start_paragraph(struct buf *out)
{
	buf_puts(out, out->length > 0 ? "\n\n" : "");
}

void task_append_turn(struct buf *out, const char *role, const char *text)
{
	start_paragraph(out);
	buf_printf(out, "<%s>\n%s\n</%s>", role, text, role);
}

/* Moves the prompt to the history, since another run has answered it. */
static void retire_prompt(struct bridge_task *task)
{
	if (task->prompt.length > 0)
		task_append_turn(&task->history, "user", task->prompt.data);
	buf_truncate(&task->prompt, 0);
	task->has_prompt = task->has_image = task->asks_model = task->asks_effort = false;
	task->is_system_old = true;
}

static int take_message(struct bridge_task *task, const cJSON *message, struct error *why)
{
	const char *role = json_get_string(message, "role");
	const cJSON *content = json_get(message, "content");
	AUTO_BUF struct buf reply = { 0 };

	if (content_check(content, why) < 0)
		return -1;
	if (json_get(message, "origin"))
		return 0;
	if (text_equal(role, "user")) {
		task->has_prompt = true;
		content_append_paragraphs(&task->prompt, content);
		JSON_EACH(part, content)
			task->has_image |= part_is_image(part);
	} else if (text_equal(role, "system")) {
		if (task->is_system_old)
			buf_truncate(&task->system, 0);
		task->is_system_old = false;
		content_append_paragraphs(&task->system, content);
	} else if (text_equal(role, "assistant")) {
		retire_prompt(task);
		content_append_paragraphs(&reply, content);
		if (reply.length > 0)
			task_append_turn(&task->history, role, reply.data);
	} else {
		return error_set(why, FAULT_BAD_INPUT,
				 "a message's \"role\" must be system, user or assistant");
	}
	return 0;
}

static void take_options(struct bridge_task *task, cJSON *options)
{
	if (json_get(options, "model"))
		task->asks_model = !cJSON_IsNull(json_get(options, "model"));
	if (json_get(options, "effort"))
		task->asks_effort = !cJSON_IsNull(json_get(options, "effort"));
	if (!json_get(options, "schema"))
		return;
	json_release(&task->schema);
	if (!cJSON_IsNull(json_get(options, "schema")))
		task->schema = json_take(options, "schema");
}

int task_read(struct bridge_task *task, struct filter *filter, struct error *why)
{
	struct event_reader *input = &filter->input;
	int got;

	if (isatty(input->lines.fd))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "stdin is a terminal; pipe agent-prompt into it");
	while ((got = filter_next(filter, why)) > 0) {
		struct event *event = &input->current;

		if (event_is(event, "options"))
			take_options(task, event->json);
		else if (event_is(event, "run_start"))
			retire_prompt(task);
		else if (event_is(event, "message") && take_message(task, event->json, why) < 0)
			return error_prefix(why, "%s:%zu", input->name, input->lines.number);
	}
	event_reader_release(input);
	return got;
}

int task_check(const struct bridge_task *task, const struct filter *filter, bool has_model,
	       struct error *why)
{
	if (!task->has_prompt || filter->held.json)
		return error_set(why, FAULT_INCOMPLETE_STREAM,
				 "stdin does not end in a new message from the user; "
				 "an earlier stage was killed, or agent-prompt is missing");
	if (task->has_image)
		return error_set(why, FAULT_BAD_INPUT,
				 "an image cannot be handed to a CLI; put it in the workspace, "
				 "and name it in the prompt");
	if (text_is_blank(buf_text(&task->prompt)))
		return error_set(why, FAULT_BAD_INPUT,
				 "the prompt is empty; say what is to be done");
	if (task->asks_model && !has_model)
		return error_set(why, FAULT_BAD_INPUT,
				 "a stream cannot choose the model of a CLI; pass --model");
	if (task->asks_effort)
		return error_set(why, FAULT_BAD_INPUT,
				 "the stream sets an effort, which only the CLI's own config can");
	return 0;
}

void task_write(struct buf *out, const struct bridge_task *task, bool has_session)
{
	if (!has_session || !task->is_system_old)
		buf_puts(out, buf_text(&task->system));
	if (!has_session && task->history.length > 0) {
		start_paragraph(out);
		buf_printf(out, "The conversation so far:\n\n%s\n\nThe user now says:",
			   task->history.data);
	}
	start_paragraph(out);
	buf_puts(out, buf_text(&task->prompt));
}

void task_release(struct bridge_task *task)
{
	buf_release(&task->system);
	buf_release(&task->history);
	buf_release(&task->prompt);
	json_release(&task->schema);
}
