#include "exec/task.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "exec/changes.h"
#include "exec/stdin.h"
#include "schema/schema.h"

#define PROMPT_MAX (100 * MIB)

EMBED(review_schema, "schemas/review.json");

/* Returns a path by which the stages can read the text, for the caller to free. */
static char *share_text(const char *text, size_t length, struct error *why)
{
	int fd = file_in_memory(text, length, why);

	if (fd < 0)
		return NULL;
	fcntl(fd, F_SETFD, 0);
	return xasprintf("/proc/self/fd/%d", fd);
}

static bool names_file(const struct invocation *call, const char *prompt)
{
	AUTO_FREE char *in_workspace = invocation_path(call, prompt);
	struct stat status;

	return (stat(prompt, &status) == 0 && S_ISREG(status.st_mode)) ||
	       (stat(in_workspace, &status) == 0 && S_ISREG(status.st_mode));
}

static int read_source(const struct invocation *call, struct buf *text, struct error *why)
{
	const char *prompt = call->operand ?: "";

	if (call->input && !text_equal(call->input, "-"))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--input takes only -; for a file, write --input - <FILE");
	if (call->input && call->operand)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "give the prompt as an argument or with --input -, not both");
	if (call->input && isatty(STDIN_FILENO))
		log_warn("reading the prompt from the terminal; end with Ctrl-D");
	if (call->input)
		return file_read_text("-", text, PROMPT_MAX, why);
	if (text_equal(prompt, "-"))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "to read the prompt from stdin, write --input -");
	if (names_file(call, prompt))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"the prompt is the name of a file; to use its text, write --input - <%s",
			prompt);
	buf_puts(text, prompt);
	return text_check(text->data, text->length, why) < 0 ? error_prefix(why, "the prompt") : 0;
}

static int unwrap_json(struct buf *text, struct error *why)
{
	AUTO_JSON cJSON *value = json_parse(text->data, text->length, JSON_STRICT, why);
	const char *prompt = json_string(value) ?: json_get_string(value, "prompt");

	if (!value)
		return error_prefix(why, "--input-format json");
	if (!prompt)
		return error_set(why, FAULT_BAD_INPUT,
				 "--input-format json: expected a string, "
				 "or an object with a string as \"prompt\"");
	if (json_has_nul(prompt))
		return error_set(why, FAULT_BAD_INPUT,
				 "the prompt holds a NUL character; remove it");
	buf_truncate(text, 0);
	buf_puts(text, prompt);
	return 0;
}

static int read_prompt(const struct invocation *call, struct buf *text, struct error *why)
{
	if (read_source(call, text, why) < 0)
		return -1;
	if (call->input_format == INPUT_JSON && !text_is_blank(text->data) &&
	    unwrap_json(text, why) < 0)
		return -1;
	if (text_is_blank(text->data) && call->files.count == 0)
		return error_set(why, FAULT_BAD_INPUT,
				 "the prompt is empty; give it as an argument, "
				 "or on stdin with --input -");
	return 1;
}

/* agent-prompt would check it too, but could not say which flag is at fault. */
static int check_inline_schema(const char *text, struct error *why)
{
	AUTO_JSON cJSON *document = json_parse(text, strlen(text), JSON_STRICT, why);
	AUTO_SCHEMA struct schema *schema = document ? schema_compile(document, NULL, why) : NULL;

	if (schema)
		return 0;
	error_prefix(why, "--output-schema");
	return error_recast(why, FAULT_BAD_SCHEMA);
}

static char *find_schema(const char *given, struct error *why)
{
	char first = given[strspn(given, " \t\r\n")];

	if (path_is_stdin(given) || !first) {
		error_set(why, FAULT_BAD_INVOCATION, "--output-schema needs a file, or an object");
		return NULL;
	}
	if (first != '{' && first != '[')
		return path_with_home(given);
	return check_inline_schema(given, why) < 0 ? NULL : share_text(given, strlen(given), why);
}

static int add_schema(const struct invocation *call, struct strings *arguments, struct error *why)
{
	if (!call->schema && call->command != EXEC_REVIEW)
		return 0;
	AUTO_FREE char *path = call->schema ? find_schema(call->schema, why) :
					      share_text(review_schema, strlen(review_schema), why);

	if (path)
		strings_addf(arguments, "--schema=%s", path);
	return path ? 0 : -1;
}

static int add_attachments(struct exec_task *task, const struct invocation *call, struct error *why)
{
	for (size_t i = 0; i < call->files.count; i++) {
		AUTO_FREE char *path = path_with_home(call->files.items[i]);

		strings_addf(&task->arguments, "--file=%s", path);
		task->uses_stdin |= path_is_stdin(path);
	}
	if (task->uses_stdin)
		return 0;
	if (stdin_take(&task->input, PROMPT_MAX, why) < 0)
		return -1;
	task->uses_stdin = task->input >= 0;
	if (task->uses_stdin)
		strings_add(&task->arguments, "--file=-");
	return 0;
}

static int describe_review(struct exec_task *task, const struct invocation *call, struct buf *text,
			   struct error *why)
{
	if (checkout_open(&task->checkout, call, why) < 0)
		return -1;
	int status = changes_describe(&task->checkout, call, text, why);

	if (status > 0 && !call->run.no_tools &&
	    checkout_read_instructions(&task->checkout, &task->appended_prompt, why) < 0)
		return -1;
	if (task->appended_prompt.length > 0)
		buf_puts(&task->appended_prompt, call->run.appended_prompt.text ?: "");
	return status;
}

int exec_task_prepare(struct exec_task *task, const struct invocation *call, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	task->uses_stdin = call->input != NULL;
	if (add_schema(call, &task->arguments, why) < 0)
		return -1;
	int status = call->command == EXEC_REVIEW ? describe_review(task, call, &text, why) :
						    read_prompt(call, &text, why);

	if (status <= 0)
		return status;
	AUTO_FREE char *prompt = text_is_blank(text.data) ? xstrdup("--message=") :
							    share_text(text.data, text.length, why);

	if (!prompt)
		return -1;
	strings_add(&task->arguments, prompt);
	return add_attachments(task, call, why) < 0 ? -1 : 1;
}

void exec_task_release(struct exec_task *task)
{
	strings_release(&task->arguments);
	close_fd(&task->input);
	checkout_release(&task->checkout);
	buf_release(&task->appended_prompt);
}
