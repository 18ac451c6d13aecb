#include "common/tool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

int tool_serve(struct agent_call *call, int (*handler)(struct tool *, struct error *))
{
	struct error why;
	AUTO_JSON cJSON *arguments =
		json_parse(call->arguments, strlen(call->arguments), JSON_STRICT, &why);
	AUTO_JSON cJSON *rules =
		call->rules ? json_parse(call->rules, strlen(call->rules), JSON_STRICT, &why) :
			      NULL;
	struct tool tool = { .call = call, .arguments = arguments, .rules = rules };
	bool failed = !arguments || (call->rules && !rules) || handler(&tool, &why) < 0;

	if (failed)
		call->write(call, why.text, strlen(why.text));
	if (failed && tool.reply.length > 0)
		call->write(call, "\n", 1);
	call->write(call, buf_text(&tool.reply), tool.reply.length);
	buf_release(&tool.reply);
	return failed;
}

void tool_get_bytes(const struct tool *tool, const char *name, struct buf *into)
{
	buf_puts(into, "");
	json_unpack(into, json_get_string_or(tool->arguments, name, ""));
}

int tool_get_count(const struct tool *tool, const char *name, int64_t *count, struct error *why)
{
	const cJSON *argument = json_get(tool->arguments, name);
	int64_t given = json_is_number(argument) ? json_integer(argument, -1) : 0;

	if (given < 0)
		return error_set(why, FAULT_BAD_INPUT, "`%s` must be a number of lines, from 1 up",
				 name);
	if (given > 0)
		*count = given;
	return 0;
}

bool tool_must_be_repeatable(void)
{
	return getenv("AGENT_REPEATABLE") != NULL;
}

cJSON *tool_event(const char *type, const char *path)
{
	cJSON *event = cJSON_CreateObject();

	json_add_string(event, "type", type);
	json_add_string(event, "path", path);
	return event;
}

void tool_emit(const struct tool *tool, const cJSON *event)
{
	AUTO_FREE char *text = json_print(event);

	tool->call->emit(tool->call, text);
}

void tool_note(struct tool *tool, const char *format, ...)
{
	struct buf *reply = &tool->reply;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *note = xvasprintf(format, arguments);

	va_end(arguments);
	if (reply->length > 0 && reply->data[reply->length - 1] != '\n')
		buf_putc(reply, '\n');
	buf_printf(reply, "[%s]\n", note);
}

void tool_append_text(struct buf *out, const char *bytes, size_t length)
{
	AUTO_JSON cJSON *text = json_from_bytes(bytes, length);

	buf_puts(out, "");
	json_unpack(out, json_string(text));
}

int tool_start_shell(struct child *shell, const char *command, const char *dir,
		     enum child_stream in, struct error *why)
{
	char *argv[] = { "bash", command ? "-c" : NULL, "--", (char *)command, NULL };

	*shell = (struct child){ .argv = argv,
				 .environment = environ,
				 .dir = dir,
				 .in = in,
				 .out = CHILD_PIPE,
				 .err = CHILD_MERGE };
	int status = child_start(shell, why);

	if (status < 0 && errno == ENOENT) {
		argv[0] = "/bin/sh";
		status = child_start(shell, why);
	}
	shell->argv = NULL;
	shell->dir = NULL;
	return status;
}

void tool_emit_image(const struct tool *tool, const char *name, const char *media_type,
		     const struct buf *bytes)
{
	AUTO_JSON cJSON *part = tool_event("image", NULL);
	AUTO_BUF struct buf data = { 0 };

	text_append_base64(&data, bytes->data, bytes->length);
	json_add_string(part, "name", name);
	json_add_string(part, "media_type", media_type);
	json_add_buf(part, "data", &data);
	tool_emit(tool, part);
}
