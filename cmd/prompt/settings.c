#include "prompt/settings.h"

#include "base/file.h"
#include "base/text.h"
#include "prompt/template.h"

#define AT(field) offsetof(struct prompt_settings, field)

const struct option_spec prompt_options[] = {
	{ "message", "TEXT", OPTION_LIST, AT(messages), "the task, or a paragraph of it",
	  .letter = 'm' },
	{ "file", "PATH", OPTION_LIST, AT(attachments), "attach a text file or an image" },
	{ "system", "FILE", OPTION_TEXT, AT(system), "standing instructions for the model" },
	{ "var", "NAME=VALUE", OPTION_LIST, AT(variables), "fill {{NAME}} in the task" },
	{ "schema", "FILE", OPTION_TEXT, AT(schema), "a JSON Schema that the answer must match" },
	{ "after", "STREAM|-", OPTION_TEXT, AT(after), "continue the conversation in this stream" },
	{ 0 },
};

void prompt_settings_release(struct prompt_settings *settings)
{
	options_release(prompt_options, settings);
	strings_release(&settings->task_files);
	strings_release(&settings->order);
}

static int count_stdin_readers(const struct prompt_settings *settings)
{
	int readers = path_is_stdin(settings->system) + path_is_stdin(settings->schema) +
		      path_is_stdin(settings->after);

	for (size_t i = 0; i < settings->task_files.count; i++)
		readers += path_is_stdin(settings->task_files.items[i]);
	for (size_t i = 0; i < settings->attachments.count; i++)
		readers += path_is_stdin(settings->attachments.items[i]);
	return readers;
}

static int check_encoding(const char *flag, const struct strings *values, struct error *why)
{
	for (size_t i = 0; i < values->count; i++)
		if (text_check(values->items[i], strlen(values->items[i]), why) < 0)
			return error_set(why, FAULT_BAD_INPUT,
					 "%s '%.40s' is not UTF-8; convert it with iconv", flag,
					 values->items[i]);
	return 0;
}

int prompt_settings_settle(struct prompt_settings *settings, struct error *why)
{
	int stdin_readers = count_stdin_readers(settings);

	if (stdin_readers > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "stdin is named more than once, but can be read only once; "
				 "give the other input as a file");
	if (!stdin_readers && !settings->task_files.count && !settings->messages.count) {
		strings_add(&settings->task_files, "-");
		strings_add(&settings->order, "");
	}
	if (check_encoding("-m", &settings->messages, why) < 0 ||
	    check_encoding("--var", &settings->variables, why) < 0)
		return -1;
	return template_check(&settings->variables, why);
}
