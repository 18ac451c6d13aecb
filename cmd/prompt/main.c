/* agent-prompt: text, files, images and a schema to events. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/options.h"
#include "base/text.h"
#include "event/filter.h"
#include "prompt/attach.h"
#include "prompt/task.h"
#include "schema/schema.h"

#define AT(field) offsetof(struct prompt_settings, field)

static const struct option_spec prompt_options[] = {
	{ "message", "TEXT", OPTION_LIST, AT(messages), "the task, or a paragraph of it",
	  .letter = 'm' },
	{ "file", "PATH", OPTION_LIST, AT(attachments), "attach a text file or an image",
	  .traits = TRAIT_PATH | TRAIT_INPUT },
	{ "system", "FILE", OPTION_TEXT, AT(system), "standing instructions for the model",
	  .traits = TRAIT_PATH | TRAIT_INPUT },
	{ "var", "NAME=VALUE", OPTION_LIST, AT(variables), "fill {{NAME}} in the task" },
	{ "schema", "FILE", OPTION_TEXT, AT(schema), "a JSON Schema that the answer must match",
	  .traits = TRAIT_PATH | TRAIT_INPUT },
	{ "after", "STREAM|-", OPTION_TEXT, AT(after), "continue the conversation in this stream",
	  .traits = TRAIT_PATH | TRAIT_INPUT },
	{ 0 },
};

static void prompt_settings_release(struct prompt_settings *settings)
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

/* Stdin is the task if none is named and nothing else reads it. */
static int check_settings(struct prompt_settings *settings, struct error *why)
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
	return task_check_variables(&settings->variables, why);
}

static bool is_same_file(int fd, int other_fd)
{
	struct stat one, other;

	return fstat(fd, &one) == 0 && fstat(other_fd, &other) == 0 && S_ISREG(one.st_mode) &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* Forwards the earlier stream, all but its result, and notes whether a schema is still in force. */
static int forward_earlier(struct filter *filter, const char *path, bool *has_schema,
			   struct error *why)
{
	const struct event *event = &filter->input.current;
	AUTO_CLOSE int fd = file_open_input(path, why);
	int got;

	if (fd < 0)
		return -1;
	if (is_same_file(fd, filter->output.fd))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s is also the output; write the longer stream to a new file",
				 file_label(path));
	filter->input = EVENT_READER(fd, file_label(path));
	filter->withholds_prompts = true;
	while ((got = filter_next(filter, why)) > 0) {
		const cJSON *schema = json_get(event->json, "schema");

		if (event_is(event, "options") && schema)
			*has_schema = !cJSON_IsNull(schema);
	}
	return got < 0 ? -1 : filter_need_result(filter, why);
}

/* A schema is for one answer: an earlier one is replaced or withdrawn. */
static int add_schema(cJSON *events, const char *path, bool has_schema, struct strings *files,
		      struct error *why)
{
	AUTO_SCHEMA struct schema *schema = path ? schema_load(path, NULL, why) : NULL;

	if (path && !schema)
		return -1;
	if (schema)
		schema_list_files(schema, files);
	if (schema || has_schema)
		json_add(json_add(events, NULL, event_new("options")), "schema",
			 schema ? schema_bundle(schema) : cJSON_CreateNull());
	return 0;
}

static cJSON *add_message(cJSON *events, const char *role)
{
	cJSON *message = json_add(events, NULL, event_new("message"));

	json_add_string(message, "role", role);
	return message;
}

static int add_system_message(cJSON *events, const char *path, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	if (path && task_read_file(path, &text, why) < 0)
		return -1;
	if (text.length > 0)
		json_add_string(add_message(events, "system"), "content", text.data);
	return 0;
}

static int add_user_message(cJSON *events, const struct prompt_settings *settings,
			    struct error *why)
{
	AUTO_BUF struct buf task = { 0 };
	cJSON *message = add_message(events, "user"), *content;

	if (task_read(settings, &task, why) < 0)
		return -1;
	if (settings->attachments.count == 0) {
		content = json_add_string(message, "content", buf_text(&task));
	} else {
		content = json_add_array(message, "content");
		if (!text_is_blank(buf_text(&task))) {
			cJSON *part = json_add_object(content, NULL);

			json_add_string(part, "type", "text");
			json_add_string(part, "text", task.data);
		}
		if (attach_files(content, &settings->attachments, why) < 0)
			return -1;
	}
	if (!content_is_blank(content))
		return 0;
	error_set(why, FAULT_BAD_INPUT,
		  "the prompt is empty; give the task in a file, with -m, or on stdin");
	if (settings->task_files.count == 1)
		error_prefix(why, "%s", file_label(settings->task_files.items[0]));
	return -1;
}

/* Resolves links in the directories, but not in the last name: that link may be changed later. */
static void add_source(cJSON *sources, const char *given)
{
	const char *path = path_is_stdin(given) ? "/dev/stdin" : given;
	struct stat file;

	if (!path || stat(path, &file) < 0 || !S_ISREG(file.st_mode) || file.st_nlink == 0)
		return;
	bool is_descriptor = path_is_stdin(path) || text_after(path, "/dev/fd/");
	const char *name = is_descriptor ? strchr(path, '\0') : basename(path);
	AUTO_FREE char *start = xstrndup(path, (size_t)(name - path));
	AUTO_FREE char *real = realpath(*start ? start : ".", NULL);

	if (!real)
		return;
	AUTO_FREE char *whole = *name ? path_join(real, name) : xstrdup(real);

	json_add(sources, NULL, json_from_bytes(whole, strlen(whole)));
}

/* For agent-render --depfile. They go to no model, and are no part of what the prompt says. */
static void add_sources(cJSON *message, const struct prompt_settings *settings,
			const struct strings *schema_files)
{
	const struct strings *const lists[] = { &settings->task_files, &settings->attachments,
						schema_files };
	AUTO_JSON cJSON *sources = cJSON_CreateArray();

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (size_t j = 0; j < lists[i]->count; j++)
			add_source(sources, lists[i]->items[j]);
	add_source(sources, settings->system);
	add_source(sources, settings->after);
	if (json_first(sources))
		json_add(message, "sources", TAKE(sources));
}

static int write_prompt(struct event_writer *output, const struct prompt_settings *settings,
			bool has_schema, struct error *why)
{
	AUTO_JSON cJSON *events = cJSON_CreateArray();
	AUTO_STRINGS struct strings schema_files = { 0 };

	if (add_schema(events, settings->schema, has_schema, &schema_files, why) < 0 ||
	    add_system_message(events, settings->system, why) < 0 ||
	    add_user_message(events, settings, why) < 0)
		return -1;
	add_sources(events->child->prev, settings, &schema_files);
	/* A signal may have ended the writer of a pipe too, leaving us a part of its text. */
	if (interrupt_check(why) < 0)
		return -1;
	JSON_EACH(event, events)
		if (event_write(output, event, why) < 0)
			return -1;
	return 0;
}

/* The stream ends in the user's message or in a failed result, so that no part of a prompt can pass
 * for the whole. Returns the exit code. */
static int prompt_run(struct filter *filter, struct prompt_settings *settings)
{
	bool has_schema = false;
	struct error why;

	if (check_settings(settings, &why) < 0)
		return filter_fail(filter, &why);
	/* The earlier run goes first, since it may be what writes the files named here. */
	if (settings->after && forward_earlier(filter, settings->after, &has_schema, &why) < 0)
		return filter_fail(filter, &why);
	if (filter_input_failed(filter))
		return filter_pass_result(filter);
	if (write_prompt(&filter->output, settings, has_schema, &why) < 0)
		return filter_fail(filter, &why);
	return EXIT_DONE;
}

int main(int argc, char **argv)
{
	AUTO_FILTER struct filter filter = filter_open();
	AUTO(prompt_settings_release) struct prompt_settings settings = { 0 };
	const struct command command = {
		.usage = "[FILE|-]... [OPTION]...",
		.summary = "Turns a task, with its files and images, into events for agent-run.",
		.example =
			"agent-prompt -m 'Review this' --file <(git diff) | agent-run | agent-render",
		.groups =
			(struct option_group[]){ { "Options", prompt_options, &settings }, { 0 } },
		.operands = &settings.task_files,
		.order = &settings.order,
	};
	struct error why;
	int parsed = options_parse(&command, argv, &why);

	(void)argc;
	if (parsed > 0)
		return EXIT_DONE;
	return interrupt_exit(parsed < 0 ? filter_fail(&filter, &why) :
					   prompt_run(&filter, &settings));
}
